import os
import pickle
import shutil
import signal

import pytest

from beam_events.errors import ConfigError, RunFailed
from beam_events.xslt import saxon
from beam_events.xslt.stylesheet import Stylesheet
from tests.beam_events.xslt.selecting import select
from tests.reading import records_of
from tests.support import ROUTES, document, event, ids_in, stylesheet, write

THREE = document([event(1), event(2, port="x"), event(3)])


def for_each(content, top=""):
    loop = f'<xsl:for-each select="Event">{content}</xsl:for-each>'
    return stylesheet(
        f'{top}<xsl:template match="/*"><xsl:copy><xsl:copy-of select="@*"/>{loop}</xsl:copy></xsl:template>'
    )


@pytest.fixture
def sheet(tmp_path):
    return lambda text, **options: Stylesheet(write(tmp_path / "sheet.xsl", text), **options)


def outputs(result):
    return [record.decode() for record in records_of(result.batches)]


def test_the_fast_path_passes_the_original_bytes_on():
    odd = event(1, text="<![CDATA[a]]>&#65;").replace("<Event>", "<Event  >")
    result = select(Stylesheet(ROUTES["AUS"]), document([odd, event(2, "USA")]))
    assert (outputs(result), result.counts) == ([odd], {"read": 2, "not_selected": 1, "fast_path": 2})


def test_projection_pauses_while_it_saves_nothing_and_the_result_is_the_same(sheet):
    text = for_each('<xsl:if test="EventSource/Client/Port = 80"><E id="{exists(current-date())}"/></xsl:if>')
    events = document(event(number, port=80 if number < 500 else 81) for number in range(1000))
    result = select(sheet(text), events, block_size=40_000)
    assert (len(outputs(result)), result.counts["not_selected"], result.counts["fast_path"]) == (500, 500, 0)


def test_events_may_be_rewritten_and_multiplied(sheet):
    result = select(sheet(for_each('<E><xsl:value-of select=".//Id"/></E><F/>')), THREE)
    assert outputs(result) == ["<E>1</E>", "<F/>", "<E>2</E>", "<F/>", "<E>3</E>", "<F/>"]
    assert (list(result.batches[0].numbers), result.counts["added"]) == ([1, 1, 2, 2, 3, 3], 3)


@pytest.mark.parametrize("split_count", [1, 3])
def test_a_dynamic_error_rejects_one_event(sheet, split_count):
    text = for_each('\n<xsl:if test="EventSource/Client/Port > 0"><xsl:copy-of select="."/></xsl:if>')
    result = select(sheet(text), THREE, split_count=split_count)
    (reject,) = result.rejects
    assert ids_in("".join(outputs(result)).encode()) == [1, 3]
    assert (reject.record, reject.line, reject.stage, reject.data) == (
        2,
        4,
        "select",
        event(2, port="x").encode(),
    )
    assert reject.reason.startswith("sheet.xsl:3: FORG0001")


@pytest.mark.parametrize(("split_count", "sizes"), [(1, [1] * 7), (3, [3, 3, 3, 3, 3, 3, 1])])
@pytest.mark.parametrize("block_size", [100, 700, 1 << 20])
def test_a_stylesheet_sees_split_count_events_however_the_file_is_divided(
    sheet, split_count, sizes, block_size
):
    text = for_each('<E><xsl:value-of select="$n"/></E>', '<xsl:variable name="n" select="count(/*/*)"/>')
    events = document(map(event, range(7)))
    result = select(
        sheet(text), events, split_count=split_count, block_size=block_size, range_size=block_size
    )
    assert outputs(result) == [f"<E>{size}</E>" for size in sizes]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("<xsl:message>hello</xsl:message>", None),
        ("<xsl:message><warn>hello</warn></xsl:message>", None),
        ("<xsl:message><error>bad port</error></xsl:message>", "bad port"),
        ('<xsl:message terminate="yes">bad port</xsl:message>', "bad port"),
    ],
)
def test_messages_are_logged_and_only_severe_ones_reject(sheet, caplog, message, reason):
    text = for_each(
        f'<xsl:if test="EventSource/Client/Port = \'x\'">{message}</xsl:if><xsl:copy-of select="."/>'
    )
    result = select(sheet(text), THREE)
    assert (len(outputs(result)), result.counts["messages"]) == (2 if reason else 3, 1)
    assert [(each.record, reason in each.reason) for each in result.rejects] == (
        [(2, True)] if reason else []
    )
    assert "record 2: xsl:message" in caplog.text


def test_output_that_is_not_events_under_a_root_is_rejected(sheet):
    for text in (
        stylesheet(""),
        for_each("text"),
        stylesheet('<xsl:template match="/"><xsl:copy-of select="*/*"/></xsl:template>'),
        stylesheet('<xsl:template match="/"><a/><b/></xsl:template>'),
    ):
        assert [each.reason[:23] for each in select(sheet(text), THREE).rejects] == [
            "the stylesheet's output"
        ] * 3


def test_xsl_output_has_no_effect(sheet):
    output = '<xsl:output method="html" indent="yes" encoding="US-ASCII" doctype-system="x"/>'
    assert outputs(select(sheet(for_each("<E><F>ü</F></E>", output)), THREE)) == ["<E><F>ü</F></E>"] * 3


@pytest.mark.parametrize("fast_path", [True, False])
def test_control_characters_pass_intact(fast_path):
    text = document([event(1, text="a&#x1;b"), event(2, "&#x2;")], version="1.1")
    result = select(Stylesheet(ROUTES["AUS"]), text, fast_path)
    assert (outputs(result), result.batches[0].has_controls) == ([event(1, text="a&#x1;b")], True)


@pytest.mark.parametrize("fast_path", [True, False])
def test_every_event_that_is_read_can_be_selected(fast_path):
    deep = [event(n, "<a>" * n + "AUS" + "</a>" * n) for n in range(1990, 2050, 2)]
    odd = [event(1).replace("<Client>", '<Client xmlns:p="urn:my app">'), event(2, text="<\u1200/>")]
    result = select(Stylesheet(ROUTES["AUS"]), document(odd + deep), fast_path)
    assert (ids_in("".join(outputs(result)).encode()), result.rejects) == ([1, 2, 1990, 1992, 1994, 1996], [])


def test_imports_documents_and_parameters_travel(tmp_path):
    folder = tmp_path / "my shéets"
    write(folder / "lib" / "names.xml", "<names>Zoë</names>")
    write(folder / "lib" / "b.xsl", stylesheet("<xsl:variable name='b' select=\"doc('names.xml')\"/>"))
    write(folder / "Common.xsl", stylesheet('<xsl:include href="lib/b.xsl"/>'))
    top = '<xsl:import href="Common"/><xsl:param name="n" as="xs:integer"/><xsl:param name="f"/>'
    main = write(
        folder / "a.xsl", for_each('<E><xsl:value-of select="$b, $n + 1, unparsed-text($f)"/></E>', top)
    )
    travelled = pickle.dumps(Stylesheet(main, {"n": "4", "f": write(folder / "t.txt", "text").as_uri()}))
    shutil.rmtree(folder)
    assert outputs(select(pickle.loads(travelled), THREE)) == ["<E>Zoë 5 text</E>"] * 3


@pytest.mark.parametrize("call", ["doc($t)", "unparsed-text($t)", "parse-xml($t)", "collection($t)"])
def test_input_cannot_make_a_stylesheet_read_a_file(sheet, tmp_path, call):
    secret = write(tmp_path / "secret.xml", "<a>SECRET</a>")
    entity = f'<![CDATA[<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]><a>&x;</a>]]>'
    texts = [secret, secret.as_uri(), "secret.xml", f"job:/../..{secret}", tmp_path.as_uri(), entity]
    text = for_each(
        f'<xsl:variable name="t" select="string(.//Description)"/><E><xsl:value-of select="{call}"/></E>'
    )
    result = select(sheet(text), document(event(1, text=each) for each in texts))
    assert len(outputs(result)) + len(result.rejects) == len(texts)
    assert "SECRET" not in repr((outputs(result), result.rejects))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (for_each('\n<xsl:value-of select="1 +"/>'), r"sheet\.xsl:3: XPST0003"),
        (for_each("", '<xsl:import href="gone.xsl"/>'), r"sheet\.xsl:2: cannot find 'gone.xsl'"),
        (for_each("<xsl:copy-of select=\"doc('gone.xml')\"/>"), r"sheet\.xsl:2: cannot find .*'gone.xml'"),
        (
            for_each("", '<xsl:param name="p" required="yes"/>'),
            r"sheet\.xsl:2: the parameter 'p' needs a value",
        ),
        (for_each('<xsl:result-document href="a.xml"/>'), r"sheet\.xsl:2: xsl:result-document"),
        ("<html/>", r"sheet\.xsl"),
    ],
    ids=lambda _: "",
)
def test_a_stylesheet_that_cannot_work_is_refused_in_one_line(sheet, text, message):
    with pytest.raises(ConfigError, match=message) as error:
        saxon.check_compiles(sheet(text))
    assert "\n" not in str(error.value)


def test_a_crash_of_saxon_fails_the_work_and_rejects_nothing():
    saxon.stop_engines()
    saxon.check_compiles(Stylesheet(ROUTES["AUS"]))
    os.kill(saxon._pool._idle[0]._process.pid, signal.SIGKILL)
    with pytest.raises(RunFailed, match="Saxon stopped"):
        select(Stylesheet(ROUTES["AUS"]), THREE)
    assert len(outputs(select(Stylesheet(ROUTES["AUS"]), THREE))) == 3
