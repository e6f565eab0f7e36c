import io
import random

import pytest

from beam_events.errors import CutShort, UnreadableInput
from beam_events.positional import Layout, Position, cut_blocks, parse_block


def layout_of(pattern="*", **settings):
    return Layout.from_pattern(pattern, "abc"[: pattern.count(",") + 1], **settings)


def records(blocks, layout):
    found = []
    for block in blocks:
        parsed = parse_block(block, layout)
        assert parsed.bad == []
        assert block.end.record - block.start.record == parsed.rows.num_rows
        texts = ("|".join(row.values()) for row in parsed.rows.to_pylist())
        found += zip(parsed.records.tolist(), parsed.lines.tolist(), texts, strict=True)
    return found


def at_every_block_size(data, layout):
    whole = records(cut_blocks(io.BytesIO(data), layout), layout)
    for size in range(1, len(data)):
        assert records(cut_blocks(io.BytesIO(data), layout, block_bytes=size), layout) == whole
    return whole


@pytest.mark.parametrize("seed", range(150))
def test_any_saving_and_any_cut_give_the_same_records(seed):
    chance = random.Random(seed)
    header, footer, joins = chance.randrange(3), chance.randrange(3), chance.random() < 0.5
    lines, expected = ["title"] * header, []
    for record in range(1, chance.randrange(12) + 1):
        lines += chance.choices(["", "  "], k=chance.randrange(3))
        text = ["R" + "".join(chance.choices("aé😀", k=chance.randrange(9)))]
        for _ in range(chance.randrange(3) * joins):
            text += chance.choice([["\tat x"], ["", "Caused by"]])
        expected.append((record, len(lines) + 1, "\n".join(text)))
        lines += text
    ending = chance.choice(["\n", "\r\n", "\r"])
    text = ending.join(lines + ["total"] * footer) + ending * chance.randrange(3)
    data = (chance.choice(["", "\ufeff"]) + text + chance.choice(["", "\x1a"])).encode()
    layout = layout_of(header=header, footer=footer, record_start="R" if joins else None)

    blocks = list(cut_blocks(io.BytesIO(data), layout, block_bytes=chance.randint(1, 40)))
    assert records(blocks, layout) == expected
    assert [data[block.start.offset : block.end.offset] for block in blocks] == [b.data for b in blocks]
    again = []
    for index in range(0, len(blocks), 2):
        start, end = blocks[index].start, blocks[index : index + 2][-1].end
        again += cut_blocks(io.BytesIO(data[start.offset :]), layout, start, end, block_bytes=7)
    assert records(again, layout) == expected


def test_a_final_stack_trace_without_a_line_end_joins_its_record():
    data = b"E boom\r\n\tat a\r\nI\r\nE bang\r\n\tat b"
    assert at_every_block_size(data, layout_of("2,*", continuation=r"\s")) == [
        (1, 1, "E|boom\n\tat a"),
        (2, 3, "I|"),
        (3, 4, "E|bang\n\tat b"),
    ]


def test_joined_files_each_bring_a_bom():
    data = "\ufeffab\n\ufeffcd\n".encode()
    assert at_every_block_size(data, layout_of("1,1")) == [(1, 1, "a|b"), (2, 2, "c|d")]


def test_a_grown_log_is_read_on():
    layout = layout_of(header=1)
    [block] = cut_blocks(io.BytesIO(b"title\na\n"), layout)
    assert block.end == Position(offset=8, record=2, line=3)
    assert records(cut_blocks(io.BytesIO(b"b\n"), layout, block.end), layout) == [(2, 3, "b")]


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        ("\ufeffHHHaébcédFFF\r\n\x1a".encode(), {}),
        ("HHHaébcédFFF\n".encode("cp1252"), {"units": "bytes", "encoding": "cp1252"}),
        ("HHHaébcédFFF".encode("cp037"), {"units": "bytes", "encoding": "cp037"}),
    ],
)
def test_fixed_length_records(data, settings):
    layout = layout_of("2,1", fixed_length=True, header=1, footer=1, **settings)
    assert at_every_block_size(data, layout) == [(1, 2, "aé|b"), (2, 3, "cé|d")]


def test_an_unfinished_fixed_length_record_comes_after_the_whole_ones():
    blocks = cut_blocks(io.BytesIO(b"abcde"), layout_of("3", fixed_length=True))
    assert next(blocks).data == b"abc"
    with pytest.raises(CutShort, match="the last record is shorter than 3 characters"):
        next(blocks)


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        ("hello\n".encode("utf-16"), {}, "it looks like UTF-16, not utf-8; set encoding"),
        ("hello\n".encode("utf-16-be"), {}, "it looks like UTF-16"),
        (
            "hello\n".encode("utf-16").decode("cp1252").encode(),
            {"encoding": "cp1252"},
            "it looks like UTF-16",
        ),
        (
            "ï»¿a".encode(),
            {"encoding": "cp1252"},
            "UTF-8 byte order mark, but the layout's encoding is cp1252",
        ),
        (b"\xef\xbb\xbfa", {"encoding": "cp1252", "units": "bytes"}, "UTF-8 byte order mark"),
        (b"abc\ndef\n", {"fixed_length": True}, "there is a line end at byte 3"),
        (b"a\xb0cdef", {"fixed_length": True}, "byte 1 is not UTF-8"),
        (
            b"abc\n" + b"x" * 11 + b"\n",
            {"max_record_bytes": 10},
            "the record at line 2 is longer than 10 bytes",
        ),
    ],
)
def test_unreadable_files(data, settings, cause):
    with pytest.raises(UnreadableInput, match=cause):
        list(cut_blocks(io.BytesIO(data), layout_of("3", **settings)))


def test_an_endless_line_is_refused():
    class Endless:
        def read(self, size):
            return b"x" * size

    with pytest.raises(UnreadableInput, match="the record at line 1 is longer than 4194304 bytes"):
        list(cut_blocks(Endless(), layout_of()))
