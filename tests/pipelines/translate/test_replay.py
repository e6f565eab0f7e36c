"""`reprocess` on a translation's rejects."""

import json
import os
import zipfile

from pipelines import cli
from tests.translating import CSV, HEADING, events_in, open_rejects, splitter, to_events, values_in, xslt


def copying(failing="false()"):
    return xslt(
        f'<xsl:mode on-no-match="shallow-copy"/><xsl:template match="Id[{failing}]">{{error()}}</xsl:template>',
        "event-logging:3",
    )


def test_unmatched_text_after_a_splitter_fix(job, capsys):
    fields = '<split delimiter=","><data name="$h$1" value="$1"/></split>'
    digits = '<regex pattern="(\\d+|[A-Z]+)(,|$)"><data name="$h$1" value="$1"/></regex>'
    job.file("splitter.xml", CSV.replace(fields, digits))
    job.log(HEADING + "1,AUS,80\nb,AUS,80\n3,AUS,80\n")
    assert job.translate() == (3, 2, 1)
    assert [(each["line"], each["stage"], each["data"]) for each in job.rejects()] == [
        (3, "read", "b,AUS,80\n")
    ]
    assert job.reprocess() == (1, 0, 1)
    assert len(job.rejects()) == 1
    job.file("splitter.xml", CSV)
    assert [job.reprocess(), job.reprocess()] == [(1, 1, 0), (0, 0, 0)]
    assert events_in(job.events) == ["1:old", "3:old", "b:old"]
    assert open_rejects(job.events, capsys) == 0


def test_a_failure_at_each_link_and_at_the_schema(job):
    job.log(HEADING + "1,AUS,80\n2,AUS,80\n3,AUS,80\n4,AUS,x\n")
    job.file("a.xsl", to_events("if (. = '2') then error() else 'old'"))
    assert job.translate("--xslt", job.file("b.xsl", copying(". = '3'"))) == (4, 1, 3)
    assert [(each["stage"], each["data"]) for each in job.rejects()] == [
        ("translate", "2,AUS,80\n"),
        ("translate", "3,AUS,80\n"),
        ("validate", "4,AUS,x\n"),
    ]
    job.file("a.xsl", to_events("'new'", port="80"))
    assert job.reprocess() == (3, 2, 1)
    job.file("b.xsl", copying())
    assert [job.reprocess(), job.reprocess()] == [(1, 1, 0), (0, 0, 0)]
    assert events_in(job.events) == ["1:old", "2:new", "4:new", "3:new"]


def test_only_the_failed_events_of_a_record_are_delivered(job):
    job.log(HEADING + "1,AUS,80\n")
    job.file("a.xsl", to_events(each="1 to 4", port="if (. = 4) then 'x' else 80"))
    assert job.translate("--xslt", job.file("b.xsl", copying(". = '2'"))) == (1, 2, 1)
    job.file("a.xsl", to_events("'new'", each="1 to 4"))
    assert job.reprocess() == (1, 1, 1)
    job.file("b.xsl", copying())
    assert [job.reprocess(), job.reprocess()] == [(1, 1, 0), (0, 0, 0)]
    assert events_in(job.events) == ["1:old", "3:old", "4:new", "2:new"]


def test_a_fix_that_drops_the_failed_event_doubles_no_other(job):
    job.log(HEADING + "1,AUS,80\n")
    job.file("a.xsl", to_events(each="1 to 3", port="if (. = 2) then 'x' else 80"))
    job.translate()
    job.file("a.xsl", to_events("'new'", each="1, 3"))
    assert job.reprocess() == (1, 0, 1)
    assert job.rejects()[-1]["reason"].endswith("use reprocess --all")
    job.file("a.xsl", to_events(each="1, 3"))
    assert job.reprocess() == (1, 0, 0)
    assert events_in(job.events) == ["1:old", "3:old"]


def test_xml_records_are_replayed_through_the_chain(job):
    record = '<record><data name="id" value="1"/></record>'
    job.log(f'<records xmlns="records:2">{record}</records>')
    job.file("a.xsl", to_events(each="1, 2", port="if (. = 2) then 'x' else 80"))
    assert job.translate("--parser", "xml") == (1, 1, 1)
    job.file("a.xsl", to_events("'new'", each="1, 2", port="80"))
    assert job.reprocess() == (1, 1, 0)
    assert events_in(job.events) == ["1:old", "2:new"]


def test_a_record_can_be_mended_in_its_reject(job):
    job.log(HEADING + "1,AUS,eighty\n")
    job.translate()
    [path] = (job.events / "rejected").iterdir()
    path.write_text(path.read_text().replace("1,AUS,eighty", "1,AUS,80"))
    assert job.reprocess() == (1, 1, 0)


def test_what_an_earlier_record_put_reaches_a_replay_and_a_grown_log(job):
    text = "if (. = '1') then stroom:put('first', $country) else stroom:get('first')"
    job.file("a.xsl", to_events(text))
    job.log(HEADING + "1,AUS,80\n2,GBR,x\n")
    job.translate()
    job.log("3,GBR,80\n")
    job.translate()
    job.file("a.xsl", to_events(text, port="80"))
    job.reprocess()
    assert events_in(job.events) == ["1:", "3:AUS", "2:AUS"]


def test_text_in_another_encoding(job):
    job.log(HEADING.encode() + b"\xe9,AUS,80\n2,AUS,80\n")
    assert job.translate() == (2, 1, 1)
    assert job.reprocess("--encoding", "cp1252") == (1, 1, 0)
    assert events_in(job.events) == ["2:old", "é:old"]


def test_a_record_that_misses_min_match_is_written_once_and_reported(job):
    fields = '<split delimiter="," minMatch="{}"><data value="$1"/></split>'
    config = splitter(f'<split delimiter="\\n"><group value="$1">{fields}</group></split>')
    job.file("splitter.xml", config.format(2))
    job.log("a,b\nc\n")
    assert job.parse() == (2, 2, 1)
    assert job.reprocess() == (1, 0, 1)
    job.file("splitter.xml", config.format(1))
    assert job.reprocess() == (1, 0, 0)
    assert values_in(job.events) == ["a,b", "c"]


def test_metadata_reaches_the_stylesheet_the_replay_and_the_filters(job, capsys):
    os.utime(job.log(HEADING + "1,AUS,x\n"), (0, 86400))
    with zipfile.ZipFile(job.logs / "b.zip", "w") as archive:
        archive.writestr("001.dat", HEADING + "2,AUS,x\n")
        archive.writestr("001.meta", "feed:ZIPPED\nCreatedTime:2020-01-01T00:00:00.000Z\n")
    job.log("Site: north\r\n", "a.meta")
    text = "stroom:feed-name(), stroom:meta('site'), stroom:meta('CreatedTime')"
    job.file("a.xsl", to_events(text))
    assert job.translate("--feed=WEB", "--meta=Site=south") == (2, 0, 2)

    capsys.readouterr()
    cli.main(["status", "--output", str(job.events), "--json"])
    assert sorted(each["feed"] for each in json.loads(capsys.readouterr().out)["inputs"]) == ["WEB", "ZIPPED"]
    for path in job.logs.iterdir():
        path.unlink()
    job.file("a.xsl", to_events(text, port="80"))
    assert [job.reprocess("--feed=ZIPPED"), job.reprocess()] == [(1, 1, 0), (1, 1, 0)]
    assert events_in(job.events) == [
        "2:ZIPPED south 2020-01-01T00:00:00.000Z",
        "1:WEB north 1970-01-02T00:00:00.000Z",
    ]
