import pytest

from beam_events.data_splitter import load_config, parse_config
from beam_events.errors import ConfigError
from tests.beam_events.data_splitter.parsing import splitter


def within_split(body):
    return f'<split delimiter=",">{body}</split>'


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<all/>", "<all>: not allowed in <dataSplitter>, which holds split, regex"),
        ("<regex/>", "<regex>: the attribute pattern is required"),
        ('<split xmlns="" delimiter=","/>', "<split>: it is not in the namespace data-splitter:3"),
        (within_split('<var id="a" x="1"/>'), "<var>: unknown attribute x; it takes id"),
        (within_split("<group/>"), "<group>: it needs at least one of split, regex, all"),
        (within_split("oops"), "<split>: text is not allowed here: 'oops'"),
        (within_split('<var id="a"/><var id="a"/>'), "<var>: the id 'a' is used twice"),
        (within_split('<data name="$h$1"/>'), "<data>: name reads the var 'h', which is not declared"),
        (
            within_split('<data value="$1+"/>'),
            "<data>: value: '$1+' is not a reference such as $1, $id$1 or 'text'+$1",
        ),
        (
            within_split('<group matchOrder="some"><all/></group>'),
            "<group>: matchOrder must be sequence or any, not 'some'",
        ),
        (
            '<regex pattern="(a)"><data value="$2"/></regex>',
            "<data>: value reads group 2, but the last group of the <regex> on line 2 is 1",
        ),
        ('<regex pattern="(a"/>', "<regex>: bad pattern: a group is not closed"),
        ('<regex pattern="\\k&lt;a>"/>', "<regex>: bad pattern: unknown group"),
        ('<regex pattern="a" advance="1"/>', "<regex>: advance names group 1, but the pattern's last is 0"),
        ('<regex pattern="a" dotAll="yes"/>', "<regex>: dotAll must be true or false, not 'yes'"),
        ('<regex pattern="a" maxMatch="0"/>', "<regex>: maxMatch must be a whole number from 1, not '0'"),
        (
            '<regex pattern="a" onlyMatch="1-3"/>',
            "<regex>: onlyMatch must be numbers with commas between, not '1-3'",
        ),
        (
            '<split delimiter=""/>',
            "<split>: delimiter is empty, or only a carriage return, which input never holds",
        ),
        (
            '<split delimiter="," containerStart="["/>',
            "<split>: containerStart and containerEnd must be given together",
        ),
    ],
)
def test_mistake_names_file_line_and_cause(body, cause):
    with pytest.raises(ConfigError) as error:
        splitter("\n" + body)
    assert str(error.value) == f"test.xml:2: {cause}"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "c.xml:1: Document is empty"),
        (b"<a>\n</b>", "c.xml:2: Opening and ending tag mismatch"),
        (
            b"<dataSplitter/>",
            'c.xml:1: <dataSplitter>: the root must be <dataSplitter xmlns="data-splitter:3">',
        ),
        (b"<!DOCTYPE a><a/>", "c.xml:1: <a>: a DOCTYPE is not allowed"),
        (
            b'<dataSplitter xmlns="data-splitter:3" version="2"><split delimiter=","/></dataSplitter>',
            "c.xml:1: <dataSplitter>: version must be 3.0, not '2'",
        ),
    ],
)
def test_wrong_document(source, message):
    with pytest.raises(ConfigError) as error:
        parse_config(source, "c.xml")
    assert str(error.value).startswith(message)


def test_missing_file(tmp_path):
    with pytest.raises(ConfigError) as error:
        load_config(tmp_path / "absent.xml")
    assert str(error.value) == f"{tmp_path}/absent.xml: No such file or directory"
