"""Runs earful as a user does: as a process, in a folder of its own."""

import json
import os
import subprocess
import sys


class Earful:
    def __init__(self, folder, **variables):
        self.folder = folder
        self.variables = {"EARFUL_HOME": str(folder / "home")} | variables
        self.command = [sys.executable, "-m", "earful"]
        self._started = []

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        process = subprocess.Popen(
            [*self.command, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.variables,
            **{"encoding": "utf-8"} | pipes | options,
        )
        self._started.append(process)
        return process

    def run(self, *arguments, feed=None, **options):
        process = self.start(*arguments, stdin=subprocess.PIPE, **options)
        output, errors = process.communicate(feed)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def __call__(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self(*arguments, "--format", "json"))

    def error(self, *arguments):
        """The one line that a mistake gives."""
        done = self.run(*arguments)
        assert done.returncode != 0
        assert "Traceback" not in done.stderr
        return done.stderr.splitlines()[-1]

    def write(self, name, content):
        """Writes a text, or a list as JSON Lines."""
        if isinstance(content, list):
            content = "".join(json.dumps(item) + "\n" for item in content)
        (self.folder / name).write_text(content, encoding="utf-8")
        return name

    def close(self):
        for process in self._started:
            if process.returncode is None:
                process.terminate()
                try:
                    process.communicate(timeout=30)
                except subprocess.TimeoutExpired:
                    process.kill()
