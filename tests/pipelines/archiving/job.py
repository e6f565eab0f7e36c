"""A log_archive job in a scratch folder, with ways to run it and to look at what it did."""

import json
import multiprocessing
import os
import runpy
import sys
from importlib.resources import files
from pathlib import Path

from pipelines import log_archive
from pipelines.runtime.main import main
from tests import faults
from tests.databases import ScratchDatabase
from tests.support import rejects_in, write

MODULE = "pipelines.log_archive"
LAYOUT = Path(str(files("pipelines") / "examples" / "log_archive" / "layout.yaml"))
BAD_DAY = "31-02-2026 10:00:00 error   APP    no such day\n"


def lines(*messages):
    return "".join(f"02-03-2026 10:00:00 info    APP    {message}\n" for message in messages)


class Job:
    def __init__(self, folder, database=None, backup=None):
        self.folder, self.logs, self.backup = folder, folder / "logs", backup or folder / "backup"
        self.database = database or ScratchDatabase("sqlite", f"sqlite:///{folder}/logs.db")
        self.layout = write(folder / "layout.yaml", LAYOUT.read_bytes())
        self.logs.mkdir()

    def arrive(self, content, name="app.log"):
        return write(self.logs / name, content)

    def arguments(self, *more):
        places = ["--layout", self.layout, "--database", self.database.url, "--backup", self.backup]
        logs = [] if "--input" in more else ["--input", self.logs]
        usual = ["--settle", "0s", "--summary", self.folder / "summary.json"]
        return list(map(str, [*logs, *places, *usual, *more]))

    def run(self, *more):
        return main(log_archive.PROGRAM, self.arguments(*more))

    def is_killed_at(self, step, *more):
        """As `run_killed_at`, from a fork that has done the imports, which makes every step affordable."""
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])
        process = context.Process(target=_run_until_killed, args=(step, self.arguments(*more)))
        process.start()
        process.join()
        assert process.exitcode in (0, -9)
        return process.exitcode == -9

    def messages(self):
        return sorted(message for (message,) in self.database.run("SELECT message FROM logs"))

    def backups(self):
        paths = (path for path in self.backup.rglob("*") if path.is_file())
        named = ((str(path.relative_to(self.backup)), path) for path in paths)
        return {
            name: path.read_text() for name, path in named if not name.startswith((".state", "rejected/"))
        }

    def left(self):
        return sorted(os.listdir(self.logs))

    def rejects(self):
        return rejects_in(self.backup / "rejected")

    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())


def _run_until_killed(step, arguments):
    faults._install("kill", step)
    sys.argv = [MODULE, *arguments]
    del sys.modules[MODULE]
    runpy.run_module(MODULE, run_name="__main__", alter_sys=True)
