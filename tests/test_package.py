"""The wheel, installed outside the checkout and without torch."""

import subprocess
import sys

from tests.support.machine import ROOT, program


def test_the_wheel_works_alone(embedded, tmp_path):
    uv, python = program("uv"), tmp_path / "venv/bin/python"
    subprocess.run([uv, "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", python, *tmp_path.glob("*.whl")], check=True)
    assert subprocess.run([python, "-c", "import torch"], capture_output=True).returncode

    embedded.command = [python.with_name("earful")]
    embedded("import", embedded.write("r.csv", "text\nThe battery is awful\n"), "--source", "s")
    assert [row["topic"] for row in embedded.json("report")] == ["battery"]
    embedded.write("recipe.toml", 'output = "x"\ntrain = [{path = "x"}]')
    assert "`train` extra" in embedded.error("train", "recipe.toml")
    assert "demo" in embedded("--help")
