"""Records that share a call to Saxon must fare exactly as they do alone."""

import random
import re

import pytest

from beam_events.xml.parsing import Checker
from beam_events.xml.root import Root
from beam_events.xslt import saxon
from beam_events.xslt.batching import Batching
from beam_events.xslt.documents import Documents, Result
from beam_events.xslt.frame import find_frame
from beam_events.xslt.results import read_result, read_results
from beam_events.xslt.stylesheet import Stylesheet
from tests.beam_events.stroom.calling import each_record, module, value_of
from tests.support import write

ROOT = Root.of(b'<in xmlns="n" xmlns:p="q" p:v="1" xml:lang="en">')
STREAM = {"meta": {"feed": "F"}, "created": "2026-01-01T00:00:00.000Z"}
GLOBALS = {
    "": "'plain'",
    '<xsl:param name="g" select="1"/>': "$g",
    '<xsl:variable name="g" select="string(/*/*/@n)"/>': "$g",
    '<xsl:variable name="g"><k n="9"/></xsl:variable>': "(. | $g/*)/@n",
    '<xsl:variable name="g"><xsl:message>once</xsl:message>1</xsl:variable>': "$g[current()/@n > 2]",
    """<xsl:variable name="g" select="s:hash('x')"/>""": "$g",
    """<xsl:variable name="g" select="s:log('ERROR', 'x')"/>""": "if (@n > 3) then $g else ()",
    '<xsl:variable name="g"><xsl:try select="count(//*)"><xsl:catch>0</xsl:catch></xsl:try></xsl:variable>': "$g",
    '<xsl:key name="k" match="*" use="@n"/>': "count(key('k', ('1', '2')))",
    '<xsl:strip-space elements="*"/>': "count(node())",
    '<xsl:output method="text" cdata-section-elements="e" indent="yes"/>': "'&'",
}
INSTRUCTIONS = [
    *map(value_of, ["position(), last(), count(../*), count(preceding::*), /*/@*", "path(), lang('en')"]),
    *map(value_of, ["sort(in-scope-prefixes(.))", "count(id('i1')), root() instance of document-node()"]),
    *map(value_of, ["6 idiv xs:integer(@n)", "s:hash(@n), s:feed-name()", "s:format-date(@n, 'M')"]),
    *map(value_of, ["if (@n = 2) then s:log('error', .) else s:log('warn', @n)", "string(/)", "base-uri()"]),
    '<xsl:copy-of select="."/>',
    '<xsl:number level="any"/>',
    '<xsl:if test="@n = 1"><xsl:message><said n="{@n}"/></xsl:message></xsl:if>',
    '<xsl:if test="@n = 3"><xsl:message terminate="yes">stop</xsl:message></xsl:if>',
    '<xsl:if test="@n = 4">x<xsl:attribute name="late"/></xsl:if>',
    '<xsl:if test="@n = 4"><xsl:text disable-output-escaping="yes">&lt;</xsl:text></xsl:if>',
]
FRAMES = [
    '<xsl:template match="/*"><xsl:copy><xsl:copy-of select="@*"/><xsl:apply-templates/></xsl:copy></xsl:template>',
    '<xsl:template match="/"><o n="{position()}{*/*/@n}"><xsl:apply-templates select="*/*[1]"/></o></xsl:template>',
    '<xsl:template match="/*"><xsl:apply-templates select="*[@n != 1]"/></xsl:template>',
    '<xsl:template match="/*[*/@n = 2]"><xsl:attribute name="top"/></xsl:template>',
    '<xsl:template match="/*[*/@n &lt; 2]" mode="#all"><xsl:sequence select="1, 2"/></xsl:template>',
]
CONTENTS = [
    "",
    " <a/> ",
    "é&#13;",
    '<p:b xmlns="">x<c/></p:b>',
    "<!--c--><?pi x?>",
    '<a xml:id="i1"/>',
    "&#1;",
]


def both_ways(sheet, bodies):
    has_controls = any(b"&#1;" in body for body in bodies)
    documents = Documents(ROOT, bodies, has_controls, True, STREAM)
    return saxon.transform(sheet, documents), saxon.transform(sheet, documents._replace(may_batch=False))


@pytest.mark.parametrize("seed", range(77))
def test_batched_results_equal_those_of_single_runs(tmp_path, seed):
    chance = random.Random(seed)
    top, use = list(GLOBALS.items())[seed % len(GLOBALS)]
    content = "".join(chance.sample(INSTRUCTIONS, 3)) + value_of(use)
    frame = chance.choice(FRAMES[:2] * 2 + FRAMES)
    body = f'{top}\n{frame}\n<xsl:template match="/*/*"><e>{content}</e></xsl:template>'
    attributes = chance.choice(['version="3.0"', 'version="2.0"', 'version="3.0" default-mode="s:m"'])
    sheet = Stylesheet(write(tmp_path / "main.xsl", module(body, attributes)), {"g": "given"})
    for _ in range(2):
        bodies = [f'<r n="{chance.randrange(6)}">{chance.choice(CONTENTS)}</r>'.encode() for _ in range(12)]
        together, alone = both_ways(sheet, bodies)
        assert together == alone
        assert read_results(together, Checker()) == [read_result(each, Checker()) for each in alone]


def test_records_do_share_a_call_and_its_parameters(tmp_path):
    top = '<xsl:param name="p"/><xsl:variable name="tree"><a/></xsl:variable>'
    sheet = each_record(tmp_path, value_of("$p, generate-id($tree)"), top, parameters={"p": "given"})
    together, alone = both_ways(sheet, [b"<r/>"] * 3)
    assert re.fullmatch(rb"<out><e>given \w+</e></out>", together[0].output)
    assert (len(set(together)), len(set(alone))) == (1, 3)


@pytest.mark.parametrize(
    ("content", "top", "expected"),
    [
        (value_of("s:format-date(a)"), '<xsl:variable name="f" select="s:feed-name()"/>', Batching.ALWAYS),
        ("", '<xsl:variable name="f" select="s:dictionary(\'d\')"/>', Batching.IF_SILENT),
        (value_of("s:record-no()"), "", Batching.NEVER),
        (value_of("document(a)"), "", Batching.NEVER),
    ],
)
def test_what_the_analysis_allows(tmp_path, content, top, expected):
    assert each_record(tmp_path, content, top).batching is expected


@pytest.mark.parametrize(
    "outputs",
    [
        [b"<o><e></o>", b"<o></e></o>"],
        [b"<o><!--</o>", b"<o>--><e/></o>"],
        [b"<o><e/></o><o></o>", b"<o><e/></o>"],
        [b"<o> </o>", b"<o><e/> <e/></o>", b"<o><!--c--></o>", b"<o/>", b"<o/>"],
        [b"<o>text</o>", b"<o><e/></o>"],
    ],
)
def test_outputs_read_together_cannot_mend_or_spoil_each_other(outputs):
    results = [Result(output, None, ()) for output in outputs]
    assert read_results(results, Checker()) == [read_result(each, Checker()) for each in results]


FRAME = '<xsl:template match="in"><out a="1" xmlns:k="k"> <xsl:apply-templates%s/> </out></xsl:template>'
INSIDE = [
    *map(value_of, ["position(), last(), *[last()]/name()", ".//*/name(), lang('en')", "s:log('warn', @n)"]),
    *map(value_of, ["6 idiv xs:integer(@n)", "s:hash(@n)"]),
    '<xsl:copy-of select="."/>',
    '<xsl:apply-templates select="." mode="m"/>',
]
OUTSIDE = [
    *map(
        value_of,
        ["count(../*)", "count(//*)", "1 and /*/*[2]", "count(root()/*/*)", "2 * /*/*[1]/@n", "path()"],
    ),
    *map(value_of, ["count(preceding-sibling :: *)", "count(ancestor::*/*)", "count(id('i1'))"]),
    "<xsl:number/>",
    '<x y="{count(/*/*)}"/>',
]
RIVALS = [
    '<xsl:template match="r[1]">first</xsl:template>',
    '<xsl:template match="r[last()]" mode="m">last</xsl:template>',
    '<xsl:template match="r[@n idiv 1]" mode="m">nth</xsl:template>',
    '<xsl:template match="in[r/@n = \'1\']/r" mode="m">sibling</xsl:template>',
    "<xsl:template match=\"in[r/@n = '1']\"><other/></xsl:template>",
    '<xsl:template match="x | *[r]" priority="1"><other/></xsl:template>',
    '<xsl:template match="/"><top><xsl:apply-templates/></top></xsl:template>',
]
HARMLESS = [
    "",
    '<xsl:template match="node()" mode="m"><k/></xsl:template>',
    '<xsl:template match="r[@n = \'2\']" priority="1"/>',
    '<xsl:template match="r[a]" priority="2"><xsl:attribute name="onto-the-root"/></xsl:template>',
]


@pytest.mark.parametrize("seed", range(54))
def test_records_share_a_tree_only_where_that_changes_nothing(tmp_path, seed):
    chance = random.Random(seed)
    tell = [*OUTSIDE, *RIVALS][seed // 3] if seed % 3 == 0 else ""
    content = "".join(chance.sample(INSIDE, 2)) + tell * (tell in OUTSIDE)
    frame = FRAME % chance.choice(["", ' select="r"'])
    rules = f'<xsl:template match="r"><e>{content}</e></xsl:template>{chance.choice(HARMLESS)}'
    attributes = f'version="{chance.choice("123")}.0" xpath-default-namespace="{"n" if seed % 7 else ""}"'
    sheet = Stylesheet(
        write(tmp_path / "main.xsl", module(frame + rules + tell * (tell in RIVALS), attributes))
    )
    assert (find_frame([sheet.bundle.tree(sheet.path)]) is None) == bool(tell)
    for _ in range(2):
        bodies = [f'<r n="{chance.randrange(9)}">{chance.choice(CONTENTS)}</r>'.encode() for _ in range(5)]
        together, alone = both_ways(sheet, [*bodies, b"<s>text</s>", b"<s/>"])
        assert together == alone


ATTRIBUTES = '<xsl:copy-of select="@*"/>'
COPY = '<xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy>'
IDENTITY = f'<xsl:template match="@*|node()">{COPY}</xsl:template>'
COPYING_FRAMES = [
    IDENTITY,
    '<xsl:mode on-no-match="shallow-copy"/>',
    f'<xsl:template match="/in|/in/@*">{COPY}</xsl:template>',
    *(
        f'<xsl:template match="{match}"><xsl:copy>{content}</xsl:copy></xsl:template>{others}'
        for match, content, others in [
            ("/in", ATTRIBUTES + '<xsl:copy-of select="r[1][@n > 2][last()]"/>', ""),
            ("/*", '<xsl:sequence select="*[6 idiv xs:integer(@n) = 2]"/>', ""),
            ("in", ATTRIBUTES + '<xsl:for-each select="r[a]"><xsl:copy-of select=".,."/></xsl:for-each>', ""),
            ("in", '<xsl:apply-templates select="@*"/><xsl:apply-templates select="r"/>', IDENTITY),
        ]
    ),
]
STAYING = [
    "",
    '<xsl:template match="r[not(@n = (1, 2))]"/>',
    "<xsl:template match=\"r[@n gt '4' or contains(., 'x')]\"><e/></xsl:template>",
    '<xsl:template match="r/*"><xsl:copy-of select="ancestor::r/@n"/></xsl:template>',
    '<xsl:template match="r"><xsl:apply-templates/></xsl:template>'
    '<xsl:template match="a"><xsl:copy-of select="parent::r"/></xsl:template>',
    '<xsl:template match="@*:v" mode="m"/><xsl:template match="r[@n = 3]">text</xsl:template>',
    '<xsl:template match="@p:v" xmlns:p="q" priority="9"><xsl:message>root</xsl:message></xsl:template>',
    '<xsl:template match="@xml:lang" priority="9"><first/></xsl:template>',
]
LEAVING = [
    *RIVALS,
    '<xsl:template match="r"><e n="{position()}/{last()}"/></xsl:template>',
    '<xsl:template match="r"><e n="{count(ancestor::in/*)}"/></xsl:template>',
    '<xsl:template match="r"><e n="{count(parent::*:in/*)}"/></xsl:template>',
    '<xsl:template match="r[count(@n | a)]"><e/></xsl:template>',
    '<xsl:template match="r[if (@n = 1) then 1 else 2]"><e/></xsl:template>',
    '<xsl:template match="r[@n => number()]"><e/></xsl:template>',
    '<xsl:template match="r[position() = 2]"><e/></xsl:template>',
    '<xsl:template match="r[or + 1, 1][1]"><e/></xsl:template>',
    '<xsl:template match="*[r/@n = 1]/r"><e/></xsl:template>',
    '<xsl:template match="*" priority="3"><e n="{count(*)}"/></xsl:template>',
]


@pytest.mark.parametrize("frame", COPYING_FRAMES)
def test_a_frame_that_copies_the_root_changes_nothing(tmp_path, frame):
    chance = random.Random(frame)
    for number, rules in enumerate([*STAYING, *chance.sample(LEAVING, 9)]):
        attributes = 'version="3.0" xpath-default-namespace="n"'
        sheet = Stylesheet(write(tmp_path / f"{number}.xsl", module(frame + rules, attributes)))
        assert find_frame([sheet.bundle.tree(sheet.path)]) or rules not in STAYING
        bodies = [f'<r n="{n % 7}">{chance.choice(CONTENTS[:-1])}</r>'.encode() for n in range(1, 12)]
        together, alone = both_ways(sheet, [*bodies[:6], b"<s/>"])
        assert together == alone, rules
        outlines = saxon.outline(sheet, Documents(ROOT, bodies))
        outputs = read_results(both_ways(sheet, bodies)[1], Checker())
        for outline, output in zip(outlines.decode(), outputs, strict=True):
            assert outline in ("?", str(len(output.records))) or "<first/>" in rules or output.error, rules


def test_an_outline_counts_the_elements_made_of_each_record(tmp_path):
    sheet = Stylesheet(write(tmp_path / "main.xsl", module(COPYING_FRAMES[4])))
    assert saxon.outline(sheet, Documents(ROOT, [b'<r n="%d"/>' % n for n in range(5)])) == b"?0010"


def test_an_engine_is_replaced_before_its_messages_fill_memory(tmp_path, monkeypatch):
    saxon.stop_engines()
    monkeypatch.setattr(saxon, "_MAX_LEAKED", 500)
    sheet = each_record(tmp_path, "<xsl:message>said</xsl:message>")
    for count, engines_left in ((1, 1), (20, 0), (1, 1)):
        results = saxon.transform(sheet, Documents(ROOT, [b"<r/>"] * count))
        assert ([each.messages for each in results], len(saxon._pool._idle)) == (
            [("said",)] * count,
            engines_left,
        )


EVENT = '<xsl:template match="r"><e/></xsl:template>'
FOR_EACH = '<xsl:template match="in"><o><xsl:for-each select="r">%s</xsl:for-each></o></xsl:template>'
IN_THIS_MODE = '<xsl:apply-templates select="@n" mode="#current"/>'
LOOKALIKES = {
    '<xsl:template match="/|*"><o><xsl:apply-templates/></o></xsl:template>' + EVENT: b"<o><o><e/></o></o>",
    '<xsl:template match="(x|in|y)/z"><o><xsl:apply-templates/></o></xsl:template>' + EVENT: b"<e/>",
    FOR_EACH % '<xsl:call-template name="t"/>'
    + f'<xsl:template name="t"><e>{IN_THIS_MODE}</e></xsl:template>': b"<o><e>2</e></o>",
    FOR_EACH
    % '<e xsl:use-attribute-sets="t"/>'
    + f'<xsl:attribute-set name="t"><xsl:attribute name="a">{IN_THIS_MODE}</xsl:attribute>'
    "</xsl:attribute-set>": b'<o><e a="2"/></o>',
    FOR_EACH % '<e><xsl:try select="error()" xmlns:err="http://www.w3.org/2005/xqt-errors">'
    """<xsl:catch select="ends-with($err:module, 'main.xsl')"/></xsl:try></e>""": b"<o><e>true</e></o>",
    FRAME % "" + '<xsl:template match="r[. ! lt ! 2]">b</xsl:template>': b'<out xmlns:k="k" a="1"/>',
}


def second_output(folder, body):
    sheet = Stylesheet(write(folder / "main.xsl", module(body, 'version="3.0" xpath-default-namespace="n"')))
    together, alone = both_ways(sheet, [b'<r n="%d"><lt/></r>' % n for n in (1, 2, 3)])
    assert together == alone
    return together[1].output


@pytest.mark.parametrize(("body", "expected"), LOOKALIKES.items(), ids=range(len(LOOKALIKES)))
def test_a_rule_that_only_looks_like_a_frame(tmp_path, body, expected):
    assert second_output(tmp_path, body) == expected


def test_an_imported_simplified_stylesheet_takes_the_document(tmp_path):
    xsl = 'xsl:version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"'
    write(tmp_path / "simple.xsl", f"<top {xsl}><xsl:apply-templates/></top>")
    assert second_output(tmp_path, '<xsl:import href="simple.xsl"/>' + FRAME % "").startswith(b"<top")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (FOR_EACH % '<t:e xmlns:t="stroom"/>', b"<o><t:e"),
        (FOR_EACH.replace("<o>", '<o xmlns:a="u">') % '<b:e xmlns:b="u"/>', b'<b:e xmlns:b="u"/>'),
        (FRAME % ' select="e:r" xmlns:e="n" xmlns="n"' + EVENT, b"<e/>"),
        (FRAME % ' select="@*|node()" mode="e:m" xmlns:e="k"', b"1en"),
        (FRAME % "" + '<xsl:template match="r" expand-text="1">{count(<!---->../*)}</xsl:template>', b">1<"),
    ],
)
def test_a_frame_keeps_its_prefixes_and_sees_past_comments(tmp_path, body, expected):
    assert expected in second_output(tmp_path, body)
