import random

import pytest

from beam_events.xml.forms import Forms
from fuzz import forms as harness
from fuzz.choices import Choices
from tests.reading import read, records_of
from tests.support import document, event


def test_records_that_differ_only_in_values_share_a_form():
    forms = Forms(b'<e k="1"><a>x</a></e><e k=""><a></a></e><e k="1"><b>x</b></e>')
    assert forms.distinct == [(b'<e k=""><a></a></e>', 2), (b'<e k=""><b></b></e>', 2)]
    assert forms.of_record.tolist() == [0, 0, 1]


def test_only_a_tag_with_a_special_attribute_keeps_its_values():
    forms = Forms(b"""<!-- it's --><e xmlns="n" k="1"><p:a k="2"/><b k='3' l="4"/></e>""")
    assert forms.distinct == [(b"""<!-- it's --><e xmlns="n" k="1"><p:a k=""/><b k='3' l="4"/></e>""", 1)]


@pytest.mark.parametrize("seed", range(4))
def test_damaged_records_pass_only_if_libxml2_passes_them(seed):
    rng = random.Random(seed)
    for _ in range(1500):
        harness.check(Choices(rng.randbytes(40)))


@pytest.mark.parametrize(
    "bad",
    [
        b"<a>&amp</a><b>;</b>",
        b"<a>\xc3</a><b>\xa9</b>",
        b"<a>]]></a>",
        b"<a>%b\xff</a>" % ("語".encode() * 500),
        b"<a>\xef\xbf\xbf</a>",
        b'<a b="<![CDATA[" c="x">]]></a>',
        b"""<a b='x="y' b='z"w'/>""",
        b'<a xmlns:p="u" xmlns:q="u" p:b="1" q:b="2"/>',
        b'<a b="&"/>',
    ],
)
def test_a_fault_in_one_value_rejects_that_event(bad):
    data = document([event(1), "<Event>HERE</Event>", event(3)]).encode().replace(b"HERE", bad)
    batches, rejects, _ = read(data)
    assert [reject.record for reject in rejects] == [2]
    assert len(records_of(batches)) == 2
