import io
import random
from datetime import datetime
from decimal import Decimal

import pytest

from beam_events.errors import UnreadableInput
from beam_events.positional import Column, Layout, PositionalFormat, parse_records

LOG = Layout(
    (
        Column("logged_at", 20, "timestamp", "dd-MM-yyyy HH:mm:ss"),
        Column("level", 8),
        Column("source", 7),
        Column("message", None),
    )
)


def outcomes(layout, data):
    """Each record's values, or its reason."""
    parsed = parse_records(data if isinstance(data, bytes) else data.encode(), layout)
    rows = zip(parsed.records.tolist(), parsed.rows.to_pylist(), strict=True)
    found = {record: tuple(row.values()) for record, row in rows} | {
        bad.record: bad.reason for bad in parsed.bad
    }
    return [found[record] for record in range(1, len(found) + 1)]


def test_a_log_keeps_its_days_months_and_whole_messages():
    text = "02-11-2021 08:15:09 warning BILLS  Sent  late.\r\n25-01-2022 23:59:59 info    LEDGER Closed"
    assert outcomes(LOG, text) == [
        (datetime(2021, 11, 2, 8, 15, 9), "warning", "BILLS", "Sent  late."),
        (datetime(2022, 1, 25, 23, 59, 59), "info", "LEDGER", "Closed"),
    ]


def test_a_bad_line_is_rejected_alone_with_its_place_and_text():
    good, bad = b"28-02-2009 10:00:00 info    APP    fine", b"31-02-2009 10:00:00 info    APP    no"
    parsed = parse_records(b"\r\n".join([good, b"", bad, good + b"\xe9", good]), LOG, 11, 21)
    assert (parsed.records.tolist(), parsed.lines.tolist()) == ([11, 14], [21, 25])
    assert [tuple(each) for each in parsed.bad] == [
        (12, 23, "column logged_at: '31-02-2009 10:00:00' is not a date in the calendar", bad),
        (13, 24, "not valid utf-8: the layout's encoding is wrong", good + b"\xe9"),
    ]
    assert parsed.originals.to_pylist() == [good, good]


def test_shifted_lines_are_no_rows():
    good, indented = "02-11-2021 08:15:09 info    APP    a", " " * 24 + "at com.acme.Main"
    assert outcomes(LOG, "\n".join([indented, "\0" * 30 + good, good])) == [
        "column logged_at: is empty, and the record has no typed value; to allow that, set required: false",
        "holds NUL characters, so its columns may be shifted",
        (datetime(2021, 11, 2, 8, 15, 9), "info", "APP", "a"),
    ]
    with pytest.raises(UnreadableInput, match="no line fits"):
        list(PositionalFormat(LOG).blocks(io.BytesIO(f"<a>\n{indented}\n</a>\n".encode())))


@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ({}, " \ta\u00a0 ", "a\u00a0"),
        ({}, "", ""),
        ({"trim": False}, " a ", " a "),
        ({"pad": "_"}, "_a__", "_a"),
        ({"pad": "0", "align": "right"}, "0070", "70"),
        ({"pad": "·", "align": "center"}, "·a·", "a"),
        ({"required": True}, " ", "is empty, but is required"),
        ({"type": "integer", "required": False}, " ", None),
        ({"type": "integer"}, " +007", 7),
        ({"type": "integer", "pad": "0"}, "000", 0),
        ({"type": "integer", "pad": "*"}, "**-5", -5),
        ({"type": "integer"}, "-9223372036854775808", -(2**63)),
        ({"type": "integer"}, str(2**63), f"'{2**63}' does not fit in 64 bits; use type: decimal"),
        ({"type": "integer"}, "0x10", "'0x10' is not an integer"),
        ({"type": "decimal"}, "-.5", Decimal("-0.5")),
        ({"type": "decimal", "scale": 0}, "5.", Decimal(5)),
        ({"type": "decimal", "scale": 2}, "1.25" + "0" * 90, Decimal("1.25")),
        (
            {"type": "decimal", "scale": 1},
            "1.25",
            "'1.25' has more than 1 decimal places; raise the column's scale",
        ),
        ({"type": "decimal", "scale": 36}, "100", "'100' has more than 2 whole digits"),
        ({"type": "decimal"}, "1,5", "'1,5' is not a decimal number"),
        ({"type": "float"}, "+1.5e3", 1500.0),
        ({"type": "float"}, "1e999", "'1e999' is too large for a float"),
        ({"type": "float"}, "NaN", "'NaN' is not a number"),
        ({"type": "boolean"}, "TRUE", True),
        ({"type": "boolean"}, "n", False),
        ({"type": "boolean"}, "2", "'2' is not one of true, t, yes, y, 1, false, f, no, n, 0"),
    ],
)
def test_values(settings, text, expected):
    layout = Layout((Column("", 1, skip=True), Column("v", None, **settings)))
    [outcome] = outcomes(layout, ">" + text)
    assert outcome in ((expected,), f"column v: {expected}")


@pytest.mark.parametrize(
    ("settings", "python_type"),
    [({"type": "integer"}, int), ({"type": "float"}, float), ({"type": "decimal", "scale": 9}, Decimal)],
)
def test_numbers_agree_with_python_on_noise(settings, python_type):
    chance = random.Random(1)
    texts = [
        "".join(chance.choices("00012345+-. ", k=chance.randint(1, 9))).strip() or "0" for _ in range(3000)
    ]
    for text, outcome in zip(
        texts, outcomes(Layout((Column("v", 9, **settings),)), "\n".join(texts)), strict=True
    ):
        try:
            assert outcome == (python_type(text),)
        except (ValueError, ArithmeticError):
            assert outcome.startswith(f"column v: {text!r} is not a")


def test_widths_count_characters_as_python_does():
    chance = random.Random(2)
    lines = ["x" + "".join(chance.choices("ab é日😀", k=chance.randrange(12))) for _ in range(500)]
    layout = Layout.from_pattern("3,4,*", "abc", trim=False)
    assert outcomes(layout, "\n".join(lines)) == [(line[:3], line[3:7], line[7:]) for line in lines]


@pytest.mark.parametrize(("encoding", "width"), [("utf-8", 3), ("shift_jis", 2)])
def test_a_byte_width_that_ends_inside_a_character(encoding, width):
    layout = Layout.from_pattern(f"{width},*", "ab", units="bytes", encoding=encoding)
    cause = "the layout's encoding is wrong, or a width ends inside a character"
    assert outcomes(layout, "日本\nx日本".encode(encoding)) == [
        ("日", "本"),
        f"column a: not valid {encoding}: {cause}",
    ]


def test_short_and_long_lines():
    surplus = "column b: 'e' lies beyond its width; widen it, or use \"*\""
    assert outcomes(Layout.from_pattern("2,2", "ab"), "a\nabcd  \nabcde") == [
        ("a", ""),
        ("ab", "cd"),
        surplus,
    ]
    strict = Layout.from_pattern("2,2", "ab", short_lines="reject")
    assert outcomes(strict, "abc\nabcd") == ["shorter than the layout's 4 characters", ("ab", "cd")]


def test_continuation_lines_with_no_record_are_rejected_together():
    layout = Layout.from_pattern("*", "a", continuation=" ")
    assert outcomes(layout, " x\n y\nz") == ["a continuation line with no record before it", ("z",)]


def test_no_records():
    assert outcomes(LOG, "") == outcomes(LOG, "\n \n") == []
    assert (
        sum(block.records for block in PositionalFormat(LOG).blocks(io.BytesIO(b"\xef\xbb\xbf\r\n\x1a"))) == 0
    )


def test_a_file_is_unreadable_only_if_no_line_fits():
    noise = b"something else\n" * 9
    with pytest.raises(UnreadableInput) as refusal:
        list(PositionalFormat(LOG, block_bytes=20).blocks(io.BytesIO(noise)))
    assert str(refusal.value) == (
        "no line fits, so the layout or its encoding is probably wrong; "
        "line 1: column logged_at: 'something else' does not match dd-MM-yyyy HH:mm:ss"
    )
    blocks = PositionalFormat(LOG, block_bytes=20).blocks(io.BytesIO(noise + b"28-02-2009 10:00:00"))
    assert sum(parse_records(block.data, LOG).rows.num_rows for block in blocks) == 1
