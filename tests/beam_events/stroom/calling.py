"""Evaluates calls to the `stroom:` functions, as a stylesheet in a pipeline would."""

from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from beam_events.accounting import Origin
from beam_events.xml.batch import Batch
from beam_events.xml.projection import Projector
from beam_events.xml.root import Root
from beam_events.xslt.selector import XsltSelector
from beam_events.xslt.stylesheet import Stylesheet
from tests.support import write

META = {"Feed": "WEB", "CreatedTime": "2026-03-15T12:00:00.000Z", "MyHost": "gate"}


def module(body, attributes='version="3.0"'):
    """The body starts on line 2."""
    return (
        f'<xsl:stylesheet {attributes} xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:s="stroom" '
        f'xmlns:xs="http://www.w3.org/2001/XMLSchema" exclude-result-prefixes="#all">\n{body}\n</xsl:stylesheet>'
    )


def each_record(folder, content, top="", **options):
    """A stylesheet that makes one event of `content` for each record."""
    events = f'<xsl:for-each select="*"><e>{content}</e></xsl:for-each>'
    body = f'<xsl:template match="/*"><out>{events}</out></xsl:template>'
    return Stylesheet(write(folder / "main.xsl", module(body + top)), **options)


def value_of(expression):
    return f"<xsl:value-of select={quoteattr(expression)}/>"


def batch_of(rows, first=1):
    """Each row becomes a record, with its values in the children a, b, c and so on."""
    rows = [(row,) if isinstance(row, str) else row for row in rows]
    records = [
        "<r>{}</r>".format(
            "".join(f"<{n}>{escape(v)}</{n}>" for n, v in zip("abcde", row, strict=False))
        ).encode()
        for row in rows
    ]
    numbers = range(first, first + len(records))
    return Batch(Root(b"in"), records, Origin("in.log", "id7", meta=META), numbers, [n * 10 for n in numbers])


def run(selector, batch):
    """For each record, its event's content, or `rejected: ` and the reason."""
    selector = XsltSelector(selector) if isinstance(selector, Stylesheet) else selector
    selection = selector.select(batch, Projector(batch.records))
    found = {batch.numbers[index]: f"rejected: {reason}" for index, reason in selection.errors.items()}
    for made in selection.batches("X"):
        for number, event in zip(made.numbers, etree.fromstring(made.for_libxml2(made.records)), strict=True):
            found[number] = (event.text or "") + "".join(etree.tostring(each, encoding=str) for each in event)
    return [found.get(number) for number in batch.numbers]


def evaluate(folder, expression, rows=("",), **options):
    return run(each_record(folder, value_of(expression), **options), batch_of(rows))
