import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from pipelines.cli import main as beam_events
from tests.support import ROOT, delivered, document, event, ids_in, ready_files, write


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Watch:
    def __init__(self, folder):
        self._folder, self.aus = folder, folder / "out/AUS"
        (folder / "in").mkdir()

    @contextmanager
    def running(self, *arguments):
        places = ["--input=in", "--output=out", "--summary=summary.json", "--schema=none", "--countries=AUS"]
        command = [
            sys.executable,
            "-m",
            "pipelines.multigeo",
            *places,
            "--poll=50ms",
            "--settle=100ms",
            *arguments,
        ]
        with (self._folder / "stderr").open("w") as stderr:
            process = subprocess.Popen(
                command, cwd=self._folder, stderr=stderr, env={"PYTHONPATH": str(ROOT)}
            )
        try:
            wait_until(lambda: "Running" in self.stderr())
            yield process
        finally:
            process.kill()
            process.wait()

    def stderr(self):
        return (self._folder / "stderr").read_text()

    def arrive(self, number):
        """Adds an input, and waits until the job has committed it."""
        write(self._folder / f"in/{number}.xml", document([event(number)]))
        wait_until(lambda: self._summary().get("read") == number)

    def _summary(self):
        try:
            return json.loads((self._folder / "summary.json").read_text())
        except (FileNotFoundError, ValueError):
            return {}


@pytest.fixture
def watch(tmp_path):
    return Watch(tmp_path)


def test_one_event_and_then_silence_is_finished_on_time(watch):
    with watch.running("--watch", "--frequency=1s"):
        watch.arrive(1)
        wait_until(lambda: delivered(watch.aus) == [1])


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_arrivals_in_one_period_make_one_file_which_a_signal_finishes(watch, tmp_path, capsys, stop):
    with watch.running("--watch") as process:
        for number in (1, 2, 3):
            watch.arrive(number)
        beam_events(["status", f"--output={tmp_path / 'out'}", "--json"])
        assert (ready_files(watch.aus), json.loads(capsys.readouterr().out)["records_in_open_files"]) == (
            [],
            3,
        )
        process.send_signal(stop)
        assert process.wait(60) == 0
    assert [ids_in(path.read_bytes()) for path in ready_files(watch.aus)] == [[1, 2, 3]]


def test_an_open_file_outlives_kill_9_and_the_removal_of_its_inputs(watch, tmp_path, forward_again):
    with watch.running("--watch", "--roll_count=2"):
        for number in (1, 2, 3):
            watch.arrive(number)
    assert delivered(watch.aus) == [1, 2]
    for path in (tmp_path / "in").iterdir():
        path.unlink()
    forward_again()
    assert delivered(watch.aus) == [1, 2, 3]


@pytest.fixture
def forward_again(tmp_path):
    command = [
        sys.executable,
        "-m",
        "pipelines.multigeo",
        "--input=in",
        "--output=out",
        "--schema=none",
        "--countries=AUS",
    ]
    return lambda: subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, check=True)


def test_a_bad_input_is_reported_once_and_taken_when_it_is_mended(watch, tmp_path):
    with watch.running("--watch", "--frequency=200ms"):
        for number, end in ((1, 100), (2, 150)):
            write(tmp_path / "in/3.xml", document([event(3)])[:end])
            watch.arrive(number)
        watch.arrive(3)
        wait_until(lambda: delivered(watch.aus) == [1, 2, 3])
    assert watch.stderr().count("3.xml") == 1


def test_a_file_is_left_until_it_has_settled(watch, tmp_path):
    with watch.running("--watch", "--settle=1h") as process:
        write(tmp_path / "in/1.xml", document([event(1)]))
        time.sleep(0.5)
        process.terminate()
        assert process.wait(60) == 0
    assert delivered(watch.aus) == []


@pytest.mark.parametrize("watching", [[], ["--watch"]], ids=["runs", "rolls"])
def test_a_schedule(watch, watching):
    with watch.running("--schedule=* * * * * ?", "--time_zone=Australia/Sydney", *watching) as process:
        for number in (1, 2):
            watch.arrive(number)
            wait_until(lambda number=number: len(ready_files(watch.aus)) == number)
        process.terminate()
        assert process.wait(60) == 0
    assert delivered(watch.aus) == [1, 2]
