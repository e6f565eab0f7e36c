"""Compiles what is done with a match (`data`, `var` and `group`) into closures."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from beam_events.data_splitter.config import Action, Config, Data, Expression, Group, Slot, Var
from beam_events.data_splitter.draft import Draft, attribute_value
from beam_events.data_splitter.groups import Step, compile_group
from beam_events.data_splitter.matchers import GroupReader, Groups, Matcher, Split
from beam_events.data_splitter.references import Reference, Value

Arrays = dict[Slot, dict[int, str]]
_Evaluate = Callable[[Groups, int], str]

# A var under a top-level expression is stored once per record, so it keeps only its first and latest values.
_FIRST_KEPT = 1000
_LATEST_KEPT = 100


class _Scope(NamedTuple):
    matcher: Matcher
    reverse: bool
    top_level: bool
    local_vars: frozenset[str]

    def reader(self, group: int) -> GroupReader:
        read = self.matcher.reader(group)
        return (lambda groups: read(groups)[::-1]) if self.reverse else read

    def plain_group(self, value: Value) -> int | None:
        """The group's number, if the value is just one group exactly as it was captured."""
        if len(value) != 1 or self.reverse or isinstance(self.matcher, Split):
            return None
        return value[0].group if isinstance(value[0], Reference) and value[0].var is None else None


class _Output(NamedTuple):
    """Markup, with a value for each `%s` in it."""

    markup: str
    values: tuple[Value, ...] = ()


def _flatten(actions: Sequence[Action], scope: _Scope) -> Iterator[tuple[_Output | Var | Group, _Scope]]:
    for action in actions:
        if isinstance(action, Data):
            yield _Output("<data"), scope
            yield _attribute("name", action.name), scope
            yield _attribute("value", action.value), scope
            yield _Output(">" if action.children else "/>"), scope
            if action.children:
                yield from _flatten(action.children, scope)
                yield _Output("</data>"), scope
        else:
            yield action, scope
            if isinstance(action, Var):
                scope = scope._replace(local_vars=scope.local_vars | {action.id})


def _attribute(name: str, value: Value) -> _Output:
    literals = [part for part in value if isinstance(part, str)]
    if len(literals) < len(value):
        return _Output(f' {name}="%s"', (value,))
    text = attribute_value("".join(literals)).replace("%", "%%")
    return _Output(f' {name}="{text}"' if text else "")


class StepCompiler:
    """Makes steps that write to `draft` and keep their vars in `arrays`."""

    def __init__(self, config: Config, draft: Draft, arrays: Arrays) -> None:
        self._config = config
        self._draft = draft
        self._arrays = arrays
        self._latest: dict[Slot, str] = {}

    def top_level(self, expression: Expression) -> Step:
        return self._body(expression, _Scope(expression.matcher, False, True, frozenset()))

    def _body(self, expression: Expression, scope: _Scope) -> Step:
        steps: list[Step] = []
        # Neighbouring data elements become one step.
        for _, run in groupby(_flatten(expression.children, scope), lambda entry: type(entry[0])):
            outputs = []
            for action, action_scope in run:
                if isinstance(action, _Output):
                    outputs.append((action, action_scope))
                elif isinstance(action, Var):
                    steps += self._stores(action, action_scope)
                else:
                    steps.append(self._group(action, action_scope))
            if outputs:
                steps.append(self._output(outputs))
        if len(steps) == 1:
            return steps[0]

        def run_all(groups: Groups, index: int) -> None:
            for step in steps:
                step(groups, index)

        return run_all

    def _output(self, outputs: Sequence[tuple[_Output, _Scope]]) -> Step:
        markup = "".join(output.markup for output, _ in outputs)
        values = [(value, scope) for output, scope in outputs for value in output.values]
        add_markup, add_value, add_values = (
            self._draft.markup.append,
            self._draft.values.append,
            self._draft.values.extend,
        )
        plain_groups = [scope.plain_group(value) for value, scope in values]
        if len(values) > 1 and None not in plain_groups:
            pick = itemgetter(*plain_groups)

            def write_groups(groups: Groups, _index: int) -> None:
                add_markup(markup)
                add_values(pick(groups))

            return write_groups
        evaluators = [self._value(value, scope) for value, scope in values]

        def write(groups: Groups, index: int) -> None:
            add_markup(markup)
            for evaluate in evaluators:
                add_value(evaluate(groups, index))

        return write

    def _group(self, group: Group, scope: _Scope) -> Step:
        evaluate = self._value(group.value, scope)
        bodies = [
            self._body(child, _Scope(child.matcher, group.reverse, False, scope.local_vars))
            for child in group.children
        ]
        run = compile_group(group, bodies, self._draft.problems)
        return lambda groups, index: run(evaluate(groups, index), index)

    def _stores(self, var: Var, scope: _Scope) -> Iterator[Step]:
        for slot in self._config.local_slots:
            if slot[0] == var.id:
                yield self._store_latest(slot, scope)
        for slot in self._config.array_slots:
            if slot[0] == var.id:
                yield self._store_in_array(slot, scope)

    def _store_latest(self, slot: Slot, scope: _Scope) -> Step:
        read, latest = scope.reader(slot[1]), self._latest

        def store(groups: Groups, _index: int) -> None:
            latest[slot] = read(groups)

        return store

    def _store_in_array(self, slot: Slot, scope: _Scope) -> Step:
        read, array = scope.reader(slot[1]), self._arrays[slot]

        def store(groups: Groups, index: int) -> None:
            if index == 0:
                array.clear()
            array[index] = read(groups)
            if scope.top_level and len(array) > _FIRST_KEPT + _LATEST_KEPT:
                del array[next(islice(array, _FIRST_KEPT, None))]

        return store

    def _value(self, value: Value, scope: _Scope) -> _Evaluate:
        parts = [self._part(part, scope) for part in value]
        if len(parts) == 1:
            return parts[0]
        return lambda groups, index: "".join([part(groups, index) for part in parts])

    def _part(self, part: str | Reference, scope: _Scope) -> _Evaluate:
        if isinstance(part, str):
            return lambda _groups, _index: part
        if part.var is None:
            read = scope.reader(part.group)
            return lambda groups, _index: read(groups)
        slot, position, latest = (part.var, part.group), part.position, self._latest
        if part.var in scope.local_vars:
            return lambda _groups, _index: latest[slot]
        stored = self._arrays[slot].get
        if part.relative:
            return lambda _groups, index: stored(index + position, "")
        return lambda _groups, _index: stored(position, "")
