import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support import ROOT
from tests.translating import CSV, HEADING, events_in, open_rejects, values_in


def test_a_grown_log_is_read_on_with_its_headings(job):
    job.log(HEADING + "1,AUS,80\n")
    job.translate()
    job.log("2,GBR,80\n3,GBR,x\n")
    assert [job.translate(), job.translate()] == [(2, 1, 1), (0, 0, 0)]
    assert events_in(job.events) == ["1:old", "2:old"]
    assert [(each["record"], each["line"]) for each in job.rejects()] == [(3, 4)]


def test_a_log_that_grew_and_was_then_rotated(job):
    job.log(HEADING + "1,AUS,80\n")
    job.parse()
    job.log("2,GBR,80\n").rename(job.logs / "a.log.1")
    job.log(HEADING + "3,GBR,80\n")
    assert [job.parse(), job.parse()] == [(2, 2, 0), (0, 0, 0)]
    assert sorted(values_in(job.events)) == ["1,AUS,80", "2,GBR,80", "3,GBR,80"]


def test_a_changed_splitter_does_not_move_the_place(job):
    job.log(HEADING + "#a\n#b\n1,AUS,80\n")
    job.parse()
    job.file(
        "splitter.xml",
        CSV.replace(
            '</split><split delimiter="\\n">', '</split><regex pattern="^#.*\\n"/><split delimiter="\\n">'
        ),
    )
    job.log("2,GBR,80\n")
    assert job.parse() == (1, 1, 0)
    assert values_in(job.events) == ["#a", "#b", "1,AUS,80", "2,GBR,80"]


def test_a_line_that_looks_half_written_waits_for_its_end(job, capsys):
    job.log(HEADING + "1,AUS,80\n2,GB")
    assert job.parse() == (1, 1, 0)
    assert "its last line looks half written" in capsys.readouterr().err
    job.log("R,8")  # now it looks whole, but the log is known to grow
    assert job.parse() == (0, 0, 0)
    job.log("0\n")
    assert job.parse() == (1, 1, 0)
    assert values_in(job.events) == ["1,AUS,80", "2,GBR,80"]


def test_it_is_taken_as_it_is_after_the_wait(job):
    job.log(HEADING + "1,AUS,80\n2,GB")
    assert [job.parse(), job.parse("--last_line_wait=0"), job.parse()] == [(1, 1, 0), (1, 1, 0), (0, 0, 0)]
    assert values_in(job.events) == ["1,AUS,80", "2,GB"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_whole_line_is_not_doubled_when_its_line_end_comes(job, line_end):
    job.log(HEADING + "1,AUS,80")
    assert job.parse() == (1, 1, 0)
    job.log(f"{line_end}2,GBR,80{line_end}")
    assert job.parse() == (1, 1, 0)
    assert values_in(job.events) == ["1,AUS,80", "2,GBR,80"]


def test_a_line_that_is_finished_after_the_wait_is_read_whole(job, capsys):
    os.utime(job.log(HEADING + "1,AUS,80\n2,GB"), (0, 0))
    assert job.translate() == (2, 1, 1)
    job.log("R,8")
    assert job.translate() == (0, 0, 0)
    job.log("0\n")
    assert job.translate() == (1, 1, 0)
    assert events_in(job.events) == ["1:old", "2:old"]
    assert open_rejects(job.events, capsys) == 0


def test_a_delivered_half_line_is_reported_once(job, capsys):
    log = job.log(HEADING + "1,AUS,80\n2,GBR,8")
    for more in ("", "0\n", "3,GBR,80\n"):
        job.log(more)
        job.parse()
    assert capsys.readouterr().err == (
        f"warning: {log}: line 3 was half written when an earlier run took it, and has been read again; "
        "any event made of its first half stays delivered\n"
    )


def test_json_lines_are_read_on(job):
    job.log('{"a":1}\n{"a":')
    assert job.parse("--parser", "json", "--salvage") == (1, 1, 0)
    job.log('2}\n{"a":3}')
    assert job.parse("--parser", "json") == (2, 2, 0)


def test_watching_takes_a_waiting_line_without_a_further_change(job):
    job.log(HEADING + "1,AUS,80\n")
    options = "--schema=none --watch --settle=50ms --poll=50ms --frequency=50ms --last_line_wait=2s".split()
    places = [f"--input={job.logs}", f"--output={job.events}", f"--splitter={job.folder / 'splitter.xml'}"]
    options += [f"--xslt={job.folder / 'a.xsl'}"]
    with subprocess.Popen(
        [sys.executable, "-m", "pipelines.translate", *places, *options], cwd=ROOT
    ) as process:
        try:
            for count, more in ((1, "2,GBR,80\n3,GBR,80"), (3, "")):
                deadline = time.monotonic() + 60
                while len(events_in(job.events)) < count and time.monotonic() < deadline:
                    time.sleep(0.05)
                job.log(more)
        finally:
            process.send_signal(signal.SIGTERM)
    assert (process.returncode, events_in(job.events)) == (0, ["1:old", "2:old", "3:old"])
    # Events that waited in an open file have kept their traces.
    assert [job.forward(), job.rerun(), job.forward()] == [(3, 3, 0), (3, 3, 0), (3, 0, 0)]
