import io
import random

import pytest

from beam_events.errors import CutShort, UnreadableInput
from beam_events.positional import Layout, parse_records
from beam_events.positional.cutter import cut_blocks


def layout_of(pattern="*", **settings):
    return Layout.from_pattern(pattern, "abc"[: pattern.count(",") + 1], **settings)


def records(blocks, layout):
    found = []
    for block in filter(lambda block: block.records, blocks):
        parsed = parse_records(block.data, layout, len(found) + 1, block.context)
        assert parsed.bad == []
        assert block.records == parsed.rows.num_rows
        texts = ("|".join(row.values()) for row in parsed.rows.to_pylist())
        found += zip(parsed.records.tolist(), parsed.lines.tolist(), texts, strict=True)
    return found


def at_every_block_size(data, layout, is_growing=False):
    whole = records(cut_blocks(io.BytesIO(data), layout, is_growing=is_growing), layout)
    for size in range(1, len(data)):
        assert records(cut_blocks(io.BytesIO(data), layout, size, is_growing), layout) == whole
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
    assert data.startswith(b"".join(block.data for block in blocks))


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


@pytest.mark.parametrize(
    ("data", "settings", "expected"),
    [
        (b"aaa\nbbb\n", {}, ["aaa", "bbb"]),
        (b"aaa\nbb", {}, ["aaa"]),
        (b"aaa\n x\nbbb\n y\n", {"continuation": " "}, ["aaa\n x"]),
        (b"aaabbbc", {"pattern": "3", "fixed_length": True}, ["aaa", "bbb"]),
    ],
)
def test_a_growing_log_gives_no_record_that_could_still_get_longer(data, settings, expected):
    found = at_every_block_size(data, layout_of(**settings), is_growing=True)
    assert [text for _, _, text in found] == expected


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
