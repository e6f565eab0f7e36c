import gzip
import os
import re
from pathlib import Path

import pytest
from lxml import etree

from pipelines import multigeo, translate
from pipelines.runtime.main import main
from tests.support import ready_files, run_module
from tests.translating import HEADING, events_in, splitter, to_events, values_in, without_space


def canonical(path):
    return etree.tostring(etree.parse(path, etree.XMLParser(remove_blank_text=True)).getroot(), method="c14n")


@pytest.mark.parametrize("case", [1, 2, 4, 5, 7, 10, 11, 13, 15, 16, 17, 19])
def test_stroom_splitter_case(shared, job, case):
    [source] = (shared / "data/stroom/data-splitter").glob(f"{case:03}_*.in")
    job.log(source.read_bytes())
    job.parse("--splitter", source.with_suffix(".ds3.xml"))
    assert canonical(*ready_files(job.events)) == canonical(source.with_suffix(".out.xml"))
    errors = [f"DS3Parser [{each['line']}:1] ERROR: {each['reason']}" for each in job.rejects()]
    assert errors == (source.with_suffix(".err").read_text().splitlines() if "_FAIL" in source.name else [])


@pytest.mark.parametrize("case", ["EmbeddedXml", "KV", "Multi", "Simple", "VeryLongString"])
def test_stroom_json_case(shared, job, case):
    source, xml = ((shared / "data/stroom/json" / f"{case}.{kind}").read_text() for kind in ("in", "xml_out"))
    if case == "VeryLongString":  # Stroom cuts it to 10,000 characters
        whole = max(source.split('"'), key=len)
        xml = xml.replace(whole[:10_000], whole)
    job.log(source)
    job.parse("--parser", "json", "--add_root_object=false")
    expected = canonical(job.file("expected.xml", xml.replace("&#x0;", "&#x2400;")))
    assert without_space(canonical(*ready_files(job.events)).decode()) == without_space(expected.decode())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give exactly one of --splitter and --parser"),
        (["--parser=csv"], "--parser is one of xml, xml_fragment and json, not 'csv'"),
        (["--parser=json", "--wrapper=w.xml"], "--wrapper goes with --parser xml_fragment"),
        (["--parser=json", "--encoding=hex"], "unknown encoding 'hex'; try utf-8, cp1252 or utf-16"),
        (["--parser=json", "--encoding=idna"], "unknown encoding 'idna'; try utf-8, cp1252 or utf-16"),
        (
            ["--parser=json", "--meta=createdtime=02/01/2025"],
            "its CreatedTime, '02/01/2025', is not an ISO 8601 time or milliseconds since 1970",
        ),
        (["--splitter=bad.xml"], "bad.xml:1: <split>: the attribute delimiter is required"),
    ],
)
def test_mistakes_come_before_any_work(job, arguments, message, capsys, monkeypatch):
    monkeypatch.chdir(job.file("bad.xml", splitter("<split/>")).parent)
    assert main(translate.PROGRAM, ["--input=logs", "--output=events", "--schema=none", *arguments]) == 2
    assert capsys.readouterr().err.endswith(message + "\n")
    assert not job.events.exists()


@pytest.mark.parametrize(
    ("encoding", "arguments"),
    [
        ("utf-8-sig", []),
        ("utf-16", []),
        ("cp1252", ["--encoding=cp1252"]),
        ("utf-8-sig", ["--encoding=UTF8"]),
    ],
)
def test_encodings(job, encoding, arguments):
    job.log(gzip.compress((HEADING + "é,€,80\n").encode(encoding)))
    job.parse(*arguments)
    assert etree.parse(*ready_files(job.events)).find(".//{*}data").get("name") == "id"
    assert values_in(job.events) == ["é,€,80"]


def test_a_bad_heading_is_reported_even_with_no_record_after_it(job):
    job.log("id,country\r1,AUS\r")
    assert job.parse() == (1, 0, 1)


def test_fragments_go_under_the_root_of_their_wrapper(job):
    doctype = '<!DOCTYPE Events [<!ENTITY fragment SYSTEM "fragment">]>'
    wrapper = job.file("w.xml", f'<?xml version="1.1"?>{doctype}<Events xmlns="e:3">\n&fragment;\n</Events>')
    job.log('<?xml version="1.0"?><Event>1</Event>\n<Event>&</Event>\n<?xml version="1.0"?><Event>3</Event>')
    assert job.parse("--parser", "xml_fragment", "--wrapper", wrapper) == (3, 2, 1)
    assert (
        canonical(*ready_files(job.events))
        == b'<Events xmlns="e:3"><Event>1</Event><Event>3</Event></Events>'
    )


def test_multigeo_has_reference_data_metadata_and_dictionaries(job):
    example = Path(translate.__file__).parent / "examples" / "translate"
    text = "stroom:lookup('HOST_TO_COUNTRY', 'lyon-01.example.org'), stroom:meta('Site'), stroom:dictionary('team')"
    job.file(
        "events/in.xml", '<records xmlns="records:2"><record><data name="id" value="1"/></record></records>'
    )
    arguments = [
        *(f"--input={job.events}", f"--output={job.out}", "--schema=none", "--meta=Site=north"),
        f"--routes=ALL={job.file('all.xsl', to_events(text))}",
        f"--reference={example / 'host-countries.xml'}",
        f"--dictionaries={job.file('words/team.txt', 'red').parent}",
    ]
    assert main(multigeo.PROGRAM, arguments) == 0
    assert events_in(job.out / "ALL") == ["1:FRA north red"]


def test_the_example_goes_on_to_files_for_each_country(tmp_path):
    result = run_module("pipelines.translate", env=os.environ | {"TMPDIR": str(tmp_path)})
    assert result.returncode == 0, result.stderr
    folder = Path(re.search(r"results are in (.*)", result.stdout)[1])
    times = {
        name: etree.parse(*ready_files(folder / "countries" / name)).xpath("//*[name()='TimeCreated']/text()")
        for name in ("AUS", "GBR", "other")
    }
    assert {name: [time[11:19] for time in each] for name, each in times.items()} == {
        "AUS": ["09:00:04", "09:00:19", "09:02:48"],
        "GBR": ["09:00:11", "09:01:02"],
        "other": ["09:00:25", "09:01:30"],
    }
