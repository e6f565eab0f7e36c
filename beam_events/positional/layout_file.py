"""Reads a layout from YAML. It works on nodes, which know their lines and keep `no` or `+01:00` as text."""

import difflib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from beam_events.errors import ConfigError
from beam_events.positional.column import Column, SettingError
from beam_events.positional.layout import Layout, pattern_widths, read_width


def load_layout(path: str | os.PathLike[str]) -> Layout:
    """Raises ConfigError, as `file:line: cause`."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the layout: {error.strerror}") from None
    return read_layout(content, str(path))


def read_layout(content: bytes | str, source: str = "layout") -> Layout:
    """As `load_layout`, for the content of a file named `source`."""
    try:
        root = yaml.compose(content, yaml.SafeLoader)
        if root is None:
            raise ConfigError(f"{source}:1: the layout is empty")
        return _layout(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = '; write a width of * in quotes, as "*"' if "alias" in (error.context or "") else ""
        raise ConfigError(f"{source}:{line}: {error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        raise ConfigError(f"{source}: position {error.position}: {error.reason}; save it as UTF-8") from None


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise SettingError(f"expected a whole number, not {text!r}")
    return int(text)


def _boolean(text: str) -> bool:
    value = yaml.SafeLoader.bool_values.get(text.lower())
    if value is None:
        raise SettingError(f"expected true or false, not {text!r}")
    return value


_Readers = Mapping[str, Callable[[str], object]]
_COLUMN_KEYS: _Readers = {
    "width": read_width,
    **dict.fromkeys(("name", "type", "format", "timezone", "pad", "align"), str),
    **dict.fromkeys(("scale", "base_year"), _whole_number),
    **dict.fromkeys(("trim", "required", "skip"), _boolean),
}
_LAYOUT_KEYS: _Readers = {
    **dict.fromkeys(("pattern", "encoding", "units", "short_lines", "record_start", "continuation"), str),
    **dict.fromkeys(("header", "footer", "max_record_bytes"), _whole_number),
    **dict.fromkeys(("trim", "fixed_length"), _boolean),
}


def _layout(root: yaml.Node) -> Layout:
    settings = _settings(root, _LAYOUT_KEYS, lists=("columns", "names"))
    given = settings.keys() & {"columns", "names", "pattern"}
    if given == {"columns"}:
        columns = [_column(node) for node in settings.pop("columns")]
    elif given == {"pattern", "names"}:
        nodes = settings.pop("names")
        with _located(_child(root, "pattern")):
            widths = pattern_widths(settings.pop("pattern"), len(nodes))
        columns = [_column(node, width=width) for node, width in zip(nodes, widths, strict=True)]
    else:
        raise _mistake(root, "a layout needs either columns, or pattern and names")
    with _located(root):
        return Layout(tuple(columns), **settings)


def _column(node: yaml.Node, **from_pattern: int | None) -> Column:
    is_bare_name = from_pattern and isinstance(node, yaml.ScalarNode)
    settings = {"name": node.value} if is_bare_name else _settings(node, _COLUMN_KEYS)
    if ("width" in settings) == bool(from_pattern):
        raise _mistake(
            node, "the pattern already gives the width" if from_pattern else "a column needs a width"
        )
    with _located(node):
        return Column(**{"name": "", **settings, **from_pattern})


def _settings(node: yaml.Node, readers: _Readers, lists: tuple[str, ...] = ()) -> dict[str, Any]:
    known = sorted([*readers, *lists])
    if not isinstance(node, yaml.MappingNode):
        raise _mistake(node, f"expected key: value pairs, with keys from {', '.join(known)}")
    settings: dict[str, Any] = {}
    for key_node, value in node.value:
        key = str(key_node.value)
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
            raise _mistake(key_node, f"unknown key {key!r}; {advice}")
        if key in settings:
            raise _mistake(key_node, f"{key} is given twice")
        if not isinstance(value, yaml.SequenceNode if key in lists else yaml.ScalarNode):
            raise _mistake(
                value, f"{key} must be {'a list' if key in lists else 'one value; put it in quotes'}"
            )
        with _located(value):
            settings[key] = value.value if key in lists else readers[key](value.value)
    return settings


@contextmanager
def _located(node: yaml.Node) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        for step in error.path:
            node = _child(node, step)
        raise _mistake(node, str(error)) from None


def _child(node: yaml.Node, step: str | int) -> yaml.Node:
    """The node itself when it has no such child, as for a setting left at its default."""
    if isinstance(node, yaml.MappingNode):
        return next((value for key, value in node.value if key.value == step), node)
    children: list[yaml.Node] = node.value
    return children[step] if isinstance(node, yaml.SequenceNode) and isinstance(step, int) else node


def _mistake(node: yaml.Node, cause: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=node.start_mark)
