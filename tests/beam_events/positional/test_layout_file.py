import pickle

import pyarrow as pa
import pytest

from beam_events.errors import ConfigError
from beam_events.positional import Column, Layout, load_layout
from tests.support import write

TEXT = """\
columns:
  - {name: at, width: 20, type: timestamp, format: "dd-MM-yyyy HH:mm:ss", timezone: +01:00}
  - {width: 1, skip: true}
  - {name: no, width: 8, type: decimal, scale: 2, pad: 0, required: yes}
  - {name: message, width: "*"}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_layout_file(tmp_path, encoding):
    (tmp_path / "layout.yaml").write_text(TEXT, encoding, newline="\r\n")
    layout = load_layout(tmp_path / "layout.yaml")
    assert layout.schema == pa.schema(
        [("at", pa.timestamp("us", "UTC")), ("no", pa.decimal128(10, 2), False), ("message", pa.string())]
    )
    assert pickle.loads(pickle.dumps(layout)) == layout


def test_talends_pattern(tmp_path):
    assert Layout.from_pattern("2, *", ["a", "b"]) == Layout((Column("a", 2), Column("b", None)))
    layout = load_layout(write(tmp_path / "l.yaml", "pattern: 2,*\nnames: [{name: a, type: integer}, b]"))
    assert layout == Layout((Column("a", 2, "integer"), Column("b", None)))
    with pytest.raises(ConfigError, match="the pattern has 2 widths, but there are 1 names"):
        Layout.from_pattern("2,3", ["a"])


def test_who_transcodes():
    def transcode_from(**settings):
        return Layout.from_pattern("*", ["a"], **settings).transcode_from

    assert transcode_from(encoding="UTF8") is None
    assert transcode_from(encoding="windows-1252") == "cp1252"
    assert transcode_from(encoding="windows-1252", units="bytes") is None


def test_a_missing_file(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.yaml: No such file"):
        load_layout(tmp_path / "absent.yaml")


@pytest.fixture
def refusal(tmp_path):
    def message_for(text):
        with pytest.raises(ConfigError) as caught:
            load_layout(write(tmp_path / "l.yaml", text))
        assert "\n" not in str(caught.value)
        return str(caught.value).removeprefix(f"{tmp_path}/")

    return message_for


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("name: b, widht: 3", "unknown key 'widht'; did you mean width?"),
        ("name: b", "a column needs a width"),
        ("width: 3", "a column needs a printable name"),
        ("name: A, width: 3", "two columns are named 'A'"),
        ("name: b, width: 0", "width must be from 1"),
        ("name: b, width: 2.5", "a width must be a whole number or \"*\", not '2.5'"),
        ("name: b, width: *", "put a value that starts with * in quotes"),
        ("name: b, width: 3, width: 4", "width is given twice"),
        ("name: b, width: 3, type: int", "type must be one of string, integer,"),
        ("name: b, width: 3, format: yyyy", "format is for type date or timestamp, not string"),
        ("name: b, width: 3, skip: maybe", "expected true or false, not 'maybe'"),
        (
            "name: b, width: 3, type: integer, pad: 0, align: left",
            "cannot be told from the value's own digits",
        ),
        ("name: b, width: 3, type: timestamp, timezone: Paris", "unknown timezone 'Paris'"),
        ("name: b, width: 3, type: date, format: YYYY-MM-dd", "the year is y"),
        ("name: b, width: 3, type: date, format: yyyy-MM-DD", "the day of the month is d"),
        ("name: b, width: 3, type: date, format: yyyy-mm-dd", "has no month"),
        ("name: b, width: 3, type: date, format: yyyy-MM-dd HH", "use type: timestamp"),
        ("name: b, width: 3, type: timestamp, format: yyyyMMddHHMM", "has the month twice"),
        ("name: b, width: 3, type: timestamp, format: yyyyMMddhhmm", "the 24-hour clock is H"),
        ("name: b, width: 3, type: timestamp, format: yyyyMMddHHmmSS", "has a fraction but no second"),
    ],
)
def test_a_bad_column_is_refused_with_its_line(refusal, column, cause):
    message = refusal(f"columns:\n  - {{name: a, width: 1}}\n  - {{{column}}}\n")
    assert message.startswith("l.yaml:3: ")
    assert cause in message


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "1: the file is empty"),
        ("- a", "1: expected key: value pairs"),
        ("header: 1", "1: a layout needs either columns, or pattern and names"),
        ("columns: []", "1: a layout needs at least one column"),
        ("names: [a]\npattern: 1,2", "2: the pattern has 2 widths, but there are 1 names"),
        ("pattern: '*,1'\nnames: [a, b]", '1: only the last column can have a width of "*"'),
        ("pattern: 1\nnames: [a]\nencoding: ansi-ish", "3: unknown encoding 'ansi-ish'"),
        ("pattern: 1\nnames: [a]\nencoding: cp037\nunits: bytes", "4: lines of cp037 cannot be cut by bytes"),
        ("pattern: 1\nnames: [a]\nheader: true", "3: expected a whole number, not 'true'"),
        ("pattern: 1\nnames: [a]\ncontinuation: x", "3: continuation needs a last column of type string"),
        ("pattern: '*'\nnames: [a]\nrecord_start: (?=a)", "3: record_start is not an RE2 regular expression"),
        (b"# caf\xe9\n", " position 5: invalid continuation byte; save it as UTF-8"),
    ],
)
def test_a_bad_layout_is_refused(refusal, text, start):
    assert refusal(text).startswith(f"l.yaml:{start}")
