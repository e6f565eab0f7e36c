"""A filled stencil must be the very bytes that Saxon gives for the whole event."""

import random
import re

import pytest

from beam_events.errors import Unproven
from beam_events.xslt.inspection import find_inspected
from beam_events.xslt.stylesheet import Stylesheet
from tests.beam_events.xslt.selecting import select
from tests.beam_events.xslt.test_planner import IDENTITY, NAMES, random_path, random_test
from tests.support import document, stylesheet, write

COMMON = ["1", "2", "x"]
ODD = [
    *(
        "",
        " ",
        " x ",
        "\n",
        "a\tb",
        "a\r\nb",
        "&#120;",
        "&quot;",
        "&apos;",
        "'",
        "a>b",
        "&gt;",
        "&lt;&amp;",
        "]]",
    ),
    *(
        "%b",
        "100%",
        "é",
        "\x7f",
        "\x85",
        "\xa0",
        "\u2028",
        "\u2029",
        "\ufeff",
        "😀",
        "-",
        "a--b",
        "{x}",
        "\\1",
    ),
]
PATTERNS = ["A", "B", "A/B", "Event//C", "@k", "@*", "text()", "A/text()", "*[2]", "Event/*"]


def random_form(rng, name, depth=0):
    attributes = rng.choice(["", "", ' k="$"', ' k="$" j="$"'])
    count = rng.randrange(depth == 0, max(1, 4 - depth))
    children = [random_form(rng, rng.choice(NAMES[:3]), depth + 1) for _ in range(count)]
    content = rng.choice(["", "", "\n "]).join(["", *children, ""]) if children else "$"
    return f"<{name}{attributes}>{content}</{name}>"


def random_action(rng):
    path, test = rng.choice([".", "..", random_path(rng), random_path(rng)]), random_test(rng)
    value = f'<xsl:value-of select="{path}"/>'
    return rng.choice(
        [
            "",
            value,
            f'<N a="{{{path}}}-{{@k}}">{value}%</N>',
            f'<N><xsl:attribute name="a">{value}</xsl:attribute></N>',
            f'<N><xsl:attribute name="xml:id" select="{path}"/></N>',
            f'<N xsl:exclude-result-prefixes="#all"><xsl:copy-of select="{path}"/></N>',
            f'<xsl:element name="n{{{path}}}"/>',
            f"<xsl:comment>{value}</xsl:comment>",
            f'<xsl:variable name="v">{value}</xsl:variable><N><xsl:value-of select="string-length($v)"/></N>',
            f'<xsl:variable name="v" select="{path}"/><N><xsl:value-of select="$v"/></N>',
            f'<xsl:variable name="v" select="{path}"/><xsl:if test="$v = \'1\'"><N/></xsl:if>',
            f'<xsl:if test="{test}"><N>{value}</N></xsl:if>',
            f'<xsl:if test="{test}"><xsl:message>{value}</xsl:message></xsl:if>',
            f'<xsl:for-each select="{path}"><N><xsl:value-of select="upper-case(.)"/></N></xsl:for-each>',
            f'<N><xsl:value-of select="count({path}/text())"/></N>',
            '<N><xsl:call-template name="t"/></N>',
        ]
    )


def random_stylesheet(rng):
    rules = "".join(
        f'<xsl:template match="{pattern}{rng.choice(["", "", f"[{random_test(rng)}]"])}" priority="{number}">'
        f"{random_action(rng)}</xsl:template>"
        for number, pattern in enumerate(rng.sample(PATTERNS, rng.randrange(1, 3)), 1)
    )
    named = rng.choice(["name()", "@k", "@k = '1'", "ancestor::A = '1'"])
    extras = f'<xsl:template name="t"><xsl:value-of select="{named}"/></xsl:template>'
    extras += '<xsl:param name="p" select="1"/>'
    extras += rng.choice(["", "", '<xsl:strip-space elements="*"/>'])
    return stylesheet(IDENTITY + rules + extras, rng.choice(["3.0", "3.0", "1.0"]))


def outcome(result):
    made = [
        (n, batch.root, each)
        for batch in result.batches
        for n, each in zip(batch.numbers, batch.records, strict=True)
    ]
    rejects = sorted((each.record, each.reason) for each in result.rejects)
    return sorted(made, key=lambda each: each[0]), rejects, result.counts["messages"]


def both_ways(path, text, events, **reading):
    sheet = Stylesheet(write(path / "a.xsl", text))
    events = document(events, '<Events xmlns="event-logging:3">')
    fast, full = select(sheet, events, **reading), select(sheet, events, fast_path=False)
    assert outcome(fast) == outcome(full), text
    return fast.counts["fast_path"]


@pytest.mark.parametrize("seed", range(8))
def test_stencils_agree_with_saxon(tmp_path, seed):
    rng, filled = random.Random(seed), 0

    def value(_):
        return rng.choice(rng.choice([COMMON] * 8 + [ODD]))

    for _ in range(25):
        forms = [random_form(rng, "Event") for _ in range(2)]
        events = [re.sub(r"\$", value, rng.choice(forms)) for _ in range(50)]
        filled += both_ways(tmp_path, random_stylesheet(rng), events)
    assert filled > 200, "the test must exercise the stencils"


def test_each_odd_value_is_spelt_as_saxon_spells_it_in_a_text_and_in_an_attribute(tmp_path):
    swap = '<xsl:template match="A"><N a="{.}"><xsl:value-of select="@k"/></N></xsl:template>'
    events = [f'<Event><A k="{each}">{each}</A></Event>' for each in ODD * 2]
    events += ['<Event><A k="1">"</A></Event>'] * 2
    assert both_ways(tmp_path, stylesheet(IDENTITY + swap), events) == len(events)


def test_a_value_in_the_new_root_is_not_filled_in(tmp_path):
    text = '<xsl:template match="/"><Out id="{*/*/A}"><N/></Out></xsl:template>'
    assert both_ways(tmp_path, stylesheet(text), [f"<Event><A>{n}</A></Event>" for n in range(9)]) == 0


@pytest.mark.parametrize("order", [1, -1])
def test_equal_markup_from_which_attributes_were_and_were_not_cut(tmp_path, order):
    redact = """<xsl:template match="Event[A = 'x']/B"><B/></xsl:template>"""
    uncut = ['<Event k=""><A>x</A><B>1</B></Event>'] * 5 + ["""<Event k='"'/>"""]
    cut = ['<Event k="a"><A>x</A><B>1</B></Event>'] * 6
    events = [each for some in (uncut, cut)[::order] for each in some * 20]
    assert both_ways(tmp_path, stylesheet(IDENTITY + redact), events, block_size=1000) > 150


def inspected(tmp_path, body):
    return find_inspected(Stylesheet(write(tmp_path / "a.xsl", stylesheet(IDENTITY + body))))


def test_constants_are_not_evaluated_outside_saxon(tmp_path):
    far = "xs:date('2020-01-01') + xs:yearMonthDuration('P99999Y')"
    rule = f'<xsl:template match="A" xmlns:xs="http://www.w3.org/2001/XMLSchema"><N a="{{{far}}}"/></xsl:template>'
    both_ways(tmp_path, stylesheet(IDENTITY + rule), ["<Event><A>1</A></Event>"] * 3)


def test_only_what_is_tested_or_computed_with_is_inspected(tmp_path):
    body = """<xsl:template match="Event[.//Country = 'NZL']"/><xsl:template match="Data[@Name = 'x']">
      <N v="{@Value}"><xsl:value-of select="../Id, lower-case(../User)"/></N></xsl:template>"""
    found = inspected(tmp_path, body)
    assert (found.element_names, found.attribute_names) == ({"Country", "User"}, {"Name"})


@pytest.mark.parametrize(
    "body",
    [
        "<xsl:template match=\"*[. = 'x']\"/>",
        '<xsl:template match="text()"><xsl:value-of select="upper-case(.)"/></xsl:template>',
        '<xsl:template match="A"><xsl:value-of select="generate-id()"/></xsl:template>',
        '<xsl:output cdata-section-elements="A"/>',
    ],
)
def test_a_stylesheet_that_may_see_any_value_gets_no_stencils(tmp_path, body):
    with pytest.raises(Unproven):
        inspected(tmp_path, body)
