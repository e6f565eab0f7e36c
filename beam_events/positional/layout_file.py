"""Reads a layout from YAML."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import yaml

from beam_events import yaml_nodes
from beam_events.positional.column import Column, SettingError
from beam_events.positional.layout import Layout, pattern_widths, read_width
from beam_events.yaml_nodes import mistake


def load_layout(path: str | os.PathLike[str]) -> Layout:
    """Raises ConfigError, as `file:line: cause`."""
    return _layout(yaml_nodes.load(os.fspath(path)))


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
        raise mistake(root, "a layout needs either columns, or pattern and names")
    with _located(root):
        return Layout(tuple(columns), **settings)


def _column(node: yaml.Node, **from_pattern: int | None) -> Column:
    is_bare_name = from_pattern and isinstance(node, yaml.ScalarNode)
    settings = {"name": node.value} if is_bare_name else _settings(node, _COLUMN_KEYS)
    if ("width" in settings) == bool(from_pattern):
        raise mistake(
            node, "the pattern already gives the width" if from_pattern else "a column needs a width"
        )
    with _located(node):
        return Column(**{"name": "", **settings, **from_pattern})


def _settings(node: yaml.Node, readers: _Readers, lists: tuple[str, ...] = ()) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in yaml_nodes.entries(node, [*readers, *lists]).items():
        if key in lists and not isinstance(value, yaml.SequenceNode):
            raise mistake(value, f"{key} must be a list")
        with yaml_nodes.located(value):
            settings[key] = value.value if key in lists else readers[key](yaml_nodes.scalar(value))
    return settings


@contextmanager
def _located(node: yaml.Node) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        for step in error.path:
            node = _child(node, step)
        raise mistake(node, str(error)) from None


def _child(node: yaml.Node, step: str | int) -> yaml.Node:
    """The node itself when it has no such child, as for a setting left at its default."""
    if isinstance(node, yaml.MappingNode):
        return next((value for key, value in node.value if key.value == step), node)
    children: list[yaml.Node] = node.value
    return children[step] if isinstance(node, yaml.SequenceNode) and isinstance(step, int) else node
