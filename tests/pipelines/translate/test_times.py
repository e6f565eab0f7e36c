import os

import pytest

from beam_events.errors import UnreadableInput
from beam_events.inputs import carried_meta
from beam_events.stroom.reference import ReferenceData
from tests.support import ready_files
from tests.translating import HEADING, Job, events_in, to_events, xslt

JANUARY, JUNE = "2026-01-01T00:00:00.000Z", "2026-06-01T00:00:00.000Z"
TO_REFERENCE = xslt(
    '<xsl:template match="records"><referenceData xmlns="reference-data:2"><reference><map>M</map>'
    "<key>k</key><value>{record/data[2]/@value}</value></reference></referenceData></xsl:template>"
)


@pytest.mark.parametrize("in_two_steps", [False, True])
def test_snapshots_keep_their_effective_times(job, in_two_steps):
    (job.folder / "geo").mkdir()
    geo = Job(job.folder / "geo")
    for name, time in (("jan", JANUARY), ("jun", JUNE)):
        geo.log(f"{HEADING}1,{name},80\n", f"{name}.log")
        geo.log(f"EffectiveTime:{time}\nFeed:GEO\n", f"{name}.meta")
    if in_two_steps:
        geo.parse()
        geo.logs, geo.events = geo.events, geo.folder / "maps"
    geo.parse("--xslt", geo.file("a.xsl", TO_REFERENCE), *["--parser", "xml"] * in_two_steps)
    assert sorted(path.read_text().splitlines()[1] for path in ready_files(geo.events)) == [
        f'<?beam-events-meta 1 {{"EffectiveTime":"{time}","Feed":"GEO"}}?>' for time in (JANUARY, JUNE)
    ]
    [series] = ReferenceData([geo.events]).maps["M"]
    assert [table.effective for table in series] == [JUNE, JANUARY]
    job.file("a.xsl", to_events("stroom:lookup('M', 'k', '2026-0' || . || '-01T00:00:00.000Z')"))
    job.log(HEADING + "2,AUS,80\n7,AUS,80\n")
    job.translate("--reference", geo.events)
    assert events_in(job.events) == ["2:jan", "7:jun"]


def test_carried_metadata():
    meta = {"Feed": 'a?>"é'}
    assert carried_meta.read_instruction(carried_meta.instruction(meta | {"Other": "x"})) == meta
    for text, message in ((b"2 {}", "has format 2"), (b"1 [", "is damaged")):
        with pytest.raises(UnreadableInput, match=message):
            carried_meta.read_instruction(b"<?beam-events-meta %b?>" % text)


def test_each_record_keeps_the_time_of_its_first_reading(job):
    job.file("a.xsl", to_events("stroom:meta('CreatedTime')"))
    for text, modified in ((HEADING + "1,AUS,80\n", 1767225600), ("2,AUS,80\n", 1780272000)):
        os.utime(job.log(text), (modified, modified))
        job.translate()
    for _ in range(2):
        os.utime(job.log(""))
        job.rerun()
        assert events_in(job.events) == [f"1:{JANUARY}", f"2:{JUNE}"]


def test_a_time_in_milliseconds_with_a_date_in_the_next_year(job):
    job.file("a.xsl", to_events("stroom:format-date('Jan 1', 'MMM d')"))
    job.log(HEADING + "1,AUS,80\n")
    job.translate("--meta=CreatedTime=1767225599000")
    assert events_in(job.events) == [f"1:{JANUARY}"]
