"""The fast path must give what Saxon gives on whole events, for any stylesheet and any events."""

import random

import pytest
from lxml import etree

from beam_events.errors import Unproven
from beam_events.xml.parsing import parse
from beam_events.xml.projection import Fields
from beam_events.xslt.planner import make_plan
from beam_events.xslt.stylesheet import Stylesheet
from tests.beam_events.xslt.selecting import select
from tests.support import ROUTES, document, stylesheet, write

NAMES = ["A", "B", "C", "Event"]
VALUES = ["1", "2", "x", " x ", "X", "", "<![CDATA[x]]>", "&#120;", "x<!-- <A> -->y", "a/>b", 'k="1"']
COPY_AND_GO_ON = '<xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy>'
IDENTITY = f'<xsl:template match="@*|node()">{COPY_AND_GO_ON}</xsl:template>'
COPY_ROOT = f'<xsl:template match="/Events|/Events/@*">{COPY_AND_GO_ON}</xsl:template>'


def in_root(content):
    return f'<xsl:template match="/Events"><xsl:copy><xsl:copy-of select="@*"/>{content}</xsl:copy></xsl:template>'


def random_element(rng, name, depth):
    name = rng.choice([name] * 8 + [f"e:{name}", f"o:{name}"])
    attributes = rng.choice(
        [""] * 5 + [' k="1"', " k='x' j='>'", ' o:k="2"', ' xmlns="urn:o"', ' xml:space="preserve"']
    )
    children = [
        random_element(rng, rng.choice(NAMES), depth + 1) for _ in range(rng.randrange(max(1, 5 - depth)))
    ]
    content = (
        rng.choice(["", "", "\n ", "<?p <B>?>"]).join(["", *children, ""]) if children else rng.choice(VALUES)
    )
    return f"<{name}{attributes}>{content}</{name}>" if content else f"<{name}{attributes}/>"


def random_path(rng, depth=0):
    steps = [rng.choice([*NAMES[:3] * 4, "*", "*:A", "Event"]) for _ in range(rng.randrange(1, 3))]
    if depth < 2 and rng.random() < 0.3:
        steps[rng.randrange(len(steps))] += (
            f"[{rng.choice(['1', '2', 'last()', random_test(rng, depth + 1)])}]"
        )
    endings = ["/@k", "/@*", "/text()", "/node()", "/..", "/../B", "/ancestor::A", "/self::A", "/comment()"]
    rare = ["//C", "/following-sibling::*", "/ancestor::*"]
    return "/".join(steps) + rng.choice([""] * 14 + endings + (rare if rng.random() < 0.3 else []))


def random_test(rng, depth=0):
    path, other = random_path(rng, depth), random_path(rng, depth + 1)
    tests = [
        path,
        f"{path} = 'x'",
        f"{path} != {other}",
        f"not({path})",
        f"count({path}) > 1",
        f"{path} > 1",  # an error where the value is no number
        f"contains(upper-case({path}), 'X')",  # an error where there are several
        f"{path}[normalize-space() = 'x']",
        f"{path}/name() = 'A'",
        f"(some $v in {path} satisfies $v = '1')",
        f"(if ({path}) then {other} else @k) = '1'",
        f"string-join({path} | {other}) = 'x'",
        f"({path} except {other})",
        f"({path} or @k = $p)",
        "/Events/@Version = '1'",
    ]
    return rng.choice(tests)


def random_stylesheet(rng):
    test, other, path = random_test(rng), random_test(rng), random_path(rng)
    pattern = rng.choice(["A", "*[2]", "A/B", "Event//B", "@k", "text()"])
    copy = '<xsl:copy-of select="."/>'
    action = rng.choice(
        [copy] * 5
        + [
            copy * 2,
            f'<xsl:copy><xsl:copy-of select="@*, {path}"/></xsl:copy>',
            f'<New><xsl:value-of select="{path}"/></New>',
            f'<xsl:copy-of select="{path}"/>',
            f'<xsl:value-of select="{path}"/>{copy}',
            f'<xsl:message><xsl:value-of select="."/></xsl:message>{copy}',
            f'<xsl:for-each select="{path}"><xsl:copy-of select="ancestor::Event"/></xsl:for-each>',
            '<xsl:call-template name="keep"/>',
        ]
    )
    body = rng.choice(
        [
            in_root(f'<xsl:copy-of select="Event[{test}]"/>'),
            in_root(f'<xsl:for-each select="*[{test}]">{action}</xsl:for-each>'),
            f'{COPY_ROOT}<xsl:template match="*[parent::Events]" priority="-1"/>'
            f'<xsl:template match="Event[{test}]">{action}</xsl:template><xsl:template match="Event"/>',
            f'{COPY_ROOT}<xsl:template match="Event"><xsl:variable name="v" select="{path}"/><xsl:choose>'
            f'<xsl:when test="$v = 2"/><xsl:when test="{other}">{action}</xsl:when></xsl:choose></xsl:template>',
            f'{COPY_ROOT}<xsl:template match="Event"><xsl:apply-templates select="{path}" mode="m"/></xsl:template>'
            f'<xsl:template match="node()|@*" mode="m" priority="-2"/>'
            f'<xsl:template match="{pattern}[{other}]" mode="m">'
            '<xsl:copy-of select="/*/*"/></xsl:template>',
            f'{IDENTITY}<xsl:template match="Event[{test}]"/>',
            f'{IDENTITY}<xsl:template match="/*/*[{test}]"/>',
            f'<xsl:mode on-no-match="shallow-copy"/><xsl:template match="Event[{test}]"/>',
            f'<xsl:template match="/"><Out n="{{count(*/*/{path})}}">'
            f'<xsl:for-each select="*/Event[{test}]">{action}</xsl:for-each></Out></xsl:template>',
            f'<xsl:template match="/"><xsl:if test="*/*[{test}]"><xsl:copy-of select="."/></xsl:if></xsl:template>',
        ]
    )
    extras = f'<xsl:param name="p" select="1"/><xsl:template name="keep">{copy}</xsl:template>'
    extras += rng.choice([""] * 7 + ['<xsl:strip-space elements="*"/>'])
    return stylesheet(body + extras, rng.choice(["3.0", "3.0", "1.0"]))


def infoset(element):
    """All that a reader of the XML can tell, with the namespaces in scope."""
    if not isinstance(element.tag, str):
        return str(element), element.tail
    namespaces = {prefix: uri for prefix, uri in element.nsmap.items() if uri}
    children = [infoset(child) for child in element]
    return (
        element.tag,
        element.prefix,
        namespaces,
        dict(element.attrib),
        element.text or "",
        children,
        element.tail,
    )


def meaning(result):
    events = [
        (number, batch.root, infoset(parse(batch.root.wrap([record]))[0]))
        for batch in result.batches
        for number, record in zip(batch.numbers, batch.records, strict=True)
    ]
    counts = {name: result.counts[name] for name in ("read", "added", "not_selected", "messages")}
    return (
        sorted(events, key=lambda each: each[0]),
        sorted((each.record, each.reason) for each in result.rejects),
        counts,
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_fast_path_agrees_with_saxon(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("beam_events.xslt.verdicts._WORTH_OUTLINING", 1 if seed % 3 else 1000)
    rng, decided, selected = random.Random(seed), 0, 0
    root = '<Events xmlns="event-logging:3" xmlns:e="event-logging:3" xmlns:o="urn:o" Version="1">'
    for _ in range(30):
        text = random_stylesheet(rng)
        sheet = Stylesheet(write(tmp_path / "random.xsl", text))
        events = document(
            [random_element(rng, rng.choice(["Event"] * 19 + ["A"]), 0) for _ in range(40)], root
        )
        fast, full = select(sheet, events, block_size=4000), select(sheet, events, fast_path=False)
        assert meaning(fast) == meaning(full), text
        decided += fast.counts["fast_path"]
        selected += sum(map(len, fast.batches))
    assert decided > 200, "the test must exercise the fast path"
    assert selected > 50


def plan(path):
    return make_plan(
        Stylesheet(path), etree.QName("event-logging:3", "Events"), etree.QName("event-logging:3", "Event")
    )


def test_the_example_reads_one_field_through_an_import():
    country = ("EventSource", "Client", "Location", "Country")
    found = plan(ROUTES["AUS"])
    assert found.only_copies
    assert found.fields == Fields(frozenset(country[:n] for n in range(1, 5)), frozenset({country}))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (in_root("<xsl:copy-of select=\"Event[contains(., 'x')]\"/>"), "text of the whole event"),
        (in_root('<xsl:copy-of select="Event[.//A]"/>'), "//"),
        (in_root('<xsl:copy-of select="Event[A > current-date()]"/>'), r"current-date\(\)"),
        (in_root('<xsl:variable name="v"><xsl:copy-of select="Event"/></xsl:variable>'), "builds a tree"),
        (in_root('<xsl:copy-of select="Event" copy-namespaces="no"/>'), "copy-namespaces"),
        (in_root("<xsl:try><xsl:catch/></xsl:try>"), "xsl:try"),
        (in_root('<xsl:call-template name="t"/>') + '<xsl:template name="Q{}t"/>', "has a namespace"),
    ],
)
def test_what_is_not_proven_is_named(tmp_path, body, reason):
    with pytest.raises(Unproven, match=reason):
        plan(write(tmp_path / "a.xsl", stylesheet(body)))
