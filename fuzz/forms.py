"""The check by forms: it passes nothing that libxml2 refuses, and a form with its values is the record again."""

from itertools import chain

import numpy as np

from beam_events.xml.forms import Forms
from beam_events.xml.parsing import parse
from beam_events.xml.root import Root
from beam_events.xml.scanned import Scanned
from beam_events.xml.tags import Tangled
from beam_events.xml.wellformed import first_error, is_well_formed
from fuzz.choices import Choices

ROOT = Root.of(b'<r xmlns:p="urn:p">')
RECORDS = [
    b"<e><a>1</a><b>x &amp; y</b></e>",
    b"<e>\n <a>\xc3\xa9</a>\n <b></b>\n</e>",
    b'<e k="1" l="a>b"><a m="">"q"</a><b n="&lt;"/></e>',
    b"<e k='x=\"y' l='z\"w'>it's</e>",
    b'<e xmlns:q="urn:q" q:k="1" p:k="2"><q:a>1</q:a></e>',
    b"<e><a><![CDATA[<a>]]></a><!-- <a>-</a> --><?p <a>?></e>",
    b"<e>mixed<a>1</a>tail</e>",
    b"<e k='\"'/>",
    b'<e k=""><a></a></e>',
    b"<e/>",
]
DAMAGE = [
    *b"< > / \" ' = & ; ]]> ]] <!-- --> -- <![CDATA[ <? ?> <a> </a> </e> <e> <a/> &#1; &x; &amp : xmlns".split(),
    *(
        b"",
        b" ",
        b' k="',
        b' xml:space="x"',
        b"\x00",
        b"\x01",
        b"\xc3",
        b"\xa9",
        b"\xef\xbf\xbe",
        b"\xed\xa0\x80",
    ),
]


def check(choose: Choices) -> None:
    data = sound = choose.text(RECORDS, 5, least=1)
    for _ in range(choose.below(4)):
        at = choose.below(len(data))
        data = data[:at] + choose.one_of(DAMAGE) + data[at + choose.one_of([0, 0, 1, 3]) :] or b"x"
    try:
        forms = Forms(data)
    except Tangled:
        assert data != sound
        return
    if not is_well_formed(ROOT, forms):
        assert data != sound
        return
    assert not first_error(ROOT, [data]), data
    records = list(Scanned(forms, np.arange(len(forms.starts))))
    assert len(records) == len(parse(ROOT.wrap([data])).xpath("*")), data
    for index, record in enumerate(records):
        values = forms.values(np.arange(*forms.first_values[index : index + 2])).to_pylist()
        markup = forms.markup(index)
        assert b"".join(chain(*zip(markup, [*values, b""], strict=True))) == record, data
        form = forms.distinct[forms.of_record[index]]
        assert (form.markup.endswith(b"".join(markup)), form.values) == (True, len(values)), data
