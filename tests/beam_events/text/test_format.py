import gzip
import io
import random

import pytest

from beam_events.accounting import Reject
from beam_events.inputs.model import InputFile
from beam_events.inputs.survey import FileReader
from beam_events.json_xml import JsonParser
from beam_events.text import window
from beam_events.text.format import TextFormat
from beam_events.xml.batch import Batch
from beam_events.xml.fragments import FragmentFormat
from tests.beam_events.data_splitter.parsing import splitter

LINES = splitter('<split delimiter="\\n"><data value="$1"/></split>')


def read(format, data, **options):
    """Each record and each reject as its number, its line and its bytes; and the problem, if any."""

    def open_file(path):
        if path != "in":
            raise FileNotFoundError
        return io.BytesIO(data)

    reader = FileReader(format, open_file, **options)
    ranges, receipt = reader.survey(InputFile("in", len(data)))
    found = []
    for each in (element for part in ranges for element in reader.read(part)):
        if isinstance(each, Batch):
            found += zip(each.numbers, each.lines, each.records, strict=True)
        elif isinstance(each, Reject):
            found.append((each.record, each.line, each.data))
    return sorted(found), receipt.problem


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("parser", "tokens"),
    [
        (
            splitter(
                '<regex pattern="^a.*?\\n(?=a|\\z)" dotAll="true" minMatch="9"><data value="$0"/></regex>'
            ),
            [b"a\n", b"a1", b" b\r\n", b"\n", b"\xff"],
        ),
        (JsonParser(), [b'{"a":1}\n', b"[1,\n2]\n", b"oops\n", b"7\n", b'{"b":\n']),
        (JsonParser(add_root_object=False), [b'{"a":1,"b":2}\n', b"[1,\n2]\n", b"oops\n"]),
    ],
)
def test_blocks_and_ranges_change_nothing(parser, tokens, pack, monkeypatch):
    monkeypatch.setattr(window, "_READ_BYTES", 7)
    rng = random.Random(3)
    for _ in range(60):
        data = pack(b"".join(rng.choices(tokens, k=rng.randrange(25))))
        divided = read(TextFormat(parser, block_size=rng.randrange(1, 20)), data, range_size=30, salvage=True)
        assert divided == read(TextFormat(parser), data, salvage=True)
        assert [number for number, *_ in divided[0]] == list(range(1, len(divided[0]) + 1))


def test_a_truncated_gzip_gives_only_whole_lines_and_only_when_salvaged():
    data = gzip.compress(b"one\ntwo\nthree\n", compresslevel=0)[:-11]
    problem = "the compressed data is cut short"
    assert read(TextFormat(LINES), data) == ([], problem)
    assert read(TextFormat(LINES), data, salvage=True) == (
        [(1, 1, b'<record><data value="one"/></record>'), (2, 2, b'<record><data value="two"/></record>')],
        problem,
    )


@pytest.mark.parametrize("last", [b"<a>2", b"<a", b"<a><b>2</b>", b"<a><b>2</b><c", b"<a>2</"])
def test_an_unfinished_last_fragment_is_cut_short(last):
    problem = "the file is cut short: its last fragment is not closed"
    assert read(FragmentFormat(), b"<a>1</a>\n" + last) == ([], problem)
    assert read(FragmentFormat(), b"<a>1</a>\n" + last, salvage=True) == ([(1, 1, b"<a>1</a>")], problem)


@pytest.mark.parametrize("block_size", [1, 5, 1000])
def test_fragments(block_size):
    data = b"\xef\xbb\xbf<a>1</a>\n<a>2\n<a/>text\n"
    expected = [(1, 1, b"<a>1</a>"), (2, 2, b"<a>2"), (3, 3, b"<a/>"), (4, 3, b"text")]
    assert read(FragmentFormat(block_size=block_size), data) == (expected, None)
    assert read(FragmentFormat(block_size=block_size), b"") == ([], None)
