"""What the tests of both parsers share."""

import io
import pickle
from itertools import pairwise

from lxml import etree

from beam_events.data_splitter import START, DataSplitter, Record, parse_config


def splitter(body, attributes="", **options):
    source = f'<dataSplitter xmlns="data-splitter:3" version="3.0" {attributes}>{body}</dataSplitter>'
    return DataSplitter(parse_config(source.encode(), "test.xml", **options))


def read(parser, data):
    return list(parser.read(io.BytesIO(data.encode() if isinstance(data, str) else data)))


def survey(parser, stream, every):
    return list(parser.survey(stream, lambda span: None, every=every))


def outline(items):
    """A record as its `name=value` pairs, and a reject as its line and text."""
    return [_pairs(item.xml) if isinstance(item, Record) else (item.line, item.text) for item in items]


def _pairs(xml):
    return " ".join(f"{d.get('name', '')}={d.get('value', '')}" for d in etree.fromstring(xml).iter("data"))


class Trickle(io.BytesIO):
    def __init__(self, data, rng):
        super().__init__(data)
        self._rng = rng

    def read(self, size):
        return super().read(min(size, self._rng.choice([1, 1, 2, 3, 7, 50])))


def assert_any_division_gives_the_same(parser, data, rng):
    whole = read(parser, data)
    assert list(parser.read(Trickle(data, rng))) == whole
    assert all(data[item.start : item.end].startswith(item.text) for item in whole)

    spans = []
    boundaries = list(parser.survey(io.BytesIO(data), spans.append, every=1))
    assert survey(parser, Trickle(data, rng), every=1) == boundaries
    assert [spans[item.number - 1] for item in whole] == [(item.start, item.end) for item in whole]
    assert boundaries[-1].offset == len(data)

    parser, boundaries = pickle.loads(pickle.dumps((parser, boundaries)))
    in_ranges = []
    for start, stop in pairwise([START, *boundaries]):
        in_ranges += parser.read(io.BytesIO(data[start.offset :]), start, stop.offset)
    assert in_ranges == whole
