"""The choices that the setup script makes, with stand-ins for uv and the GPU's driver."""

import shutil
import subprocess

import pytest

from tests.support.machine import ROOT

SMALL, USUAL = "--torch-backend cpu torch", "torch"


@pytest.mark.parametrize(
    ("gpu", "small_is_there", "installs"),
    [(False, True, [SMALL]), (False, False, [SMALL, USUAL]), (True, True, [USUAL])],
)
def test_cuda_is_installed_only_for_a_gpu_or_for_want_of_the_small_torch(
    tmp_path, gpu, small_is_there, installs
):
    scripts = shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    programs = {
        "uv": f'echo "$*"; case "$*" in *--torch-backend*) exit {int(not small_is_there)}; esac',
        "nvidia-smi": f"exit {int(not gpu)}",
        "gcc": "",
        "try": 'set -eu; . "$(dirname "$0")/setup.sh"; install_with_torch torch',
    }
    for name, body in programs.items():
        (scripts / name).write_text(f"#!/bin/sh\n{body}\n")
        (scripts / name).chmod(0o755)
    variables = {"PATH": f"{scripts}:/usr/bin:/bin"}
    done = subprocess.run(
        scripts / "try", env=variables, capture_output=True, text=True, check=True
    )
    calls = [line for line in done.stdout.splitlines() if line.startswith("pip install")]
    assert [call.partition(".venv ")[2] for call in calls] == installs
