"""Stroom's own sample logs and splitters, with short stylesheets of ours; and the benchmark, at a small size."""

import subprocess
import sys

from tests.support import ROOT, ready_files
from tests.translating import Job, to_events, xslt

TO_REFERENCE = xslt(
    '<xsl:template match="records"><referenceData xmlns="reference-data:2" version="2.0.1"><reference>'
    "<map>COUNTRY</map><key>{record/data[@name='IPAddress']/@value}</key>"
    "<value>{record/data[@name='Country']/@value}</value></reference></referenceData></xsl:template>"
)


def test_reference_data_from_one_run_routes_the_events_of_the_next(shared, job, tmp_path_factory):
    howto, geo = shared / "data/stroom/howto", Job(tmp_path_factory.mktemp("geo"))
    geo.logs, job.logs = howto / "GeoHostReference.log", howto / "sampleApacheBlackBox.log"
    geo.file("a.xsl", TO_REFERENCE)
    schemas = shared / "data/stroom/core-schemas"
    assert geo.translate("--splitter", howto / "GeoHost-data-splitter.txt", "--schema", schemas) == (5, 5, 0)

    client = "string(record/data[@name='clientip']/@value)"
    job.file("a.xsl", to_events(each=client, port="80", country="stroom:lookup('COUNTRY', .)"))
    splitter = howto / "ApacheHTTPDBlackBox-DataSplitter.txt"
    assert job.translate("--splitter", splitter, "--reference", *ready_files(geo.events)) == (16, 16, 0)
    job.forward()
    assert {name: each["written"] for name, each in job.summary["destinations"].items()} == {
        "AUS": 7,
        "GBR": 5,
    }


def test_the_benchmark_finds_the_same_events_on_every_side():
    options = ["--lines=200", "--map-size=1000", "--runs=1", "--no-jvm"]
    command = [sys.executable, ROOT / "benchmarks/compare_translate.py", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
