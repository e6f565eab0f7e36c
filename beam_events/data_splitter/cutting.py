"""Cuts a stream into top-level pieces. A cut depends only on the text that follows, never on buffering."""

from dataclasses import dataclass

from beam_events.data_splitter.config import Config, Data, Expression, Var, descendants
from beam_events.data_splitter.groups import Step, excerpt, skipped_text
from beam_events.data_splitter.matchers import BLANK, Find, Groups, Regex, Runaway, Split
from beam_events.data_splitter.memory import Memory
from beam_events.data_splitter.steps import StepCompiler
from beam_events.text.window import Window

LEAST_RECORD_LIMIT = 1 << 20
GREATEST_RECORD_LIMIT = 1 << 24


@dataclass(frozen=True, slots=True)
class Rule:
    """A top-level expression, ready to run."""

    expression: Expression
    find: Find
    body: Step
    counter: int | None
    """Its place in `Memory.counts`."""
    writes: bool
    remembers: bool
    """It stores vars that a later record may read."""


@dataclass(slots=True)
class Piece:
    end: int
    rule: Rule | None = None
    groups: Groups = ()
    """Empty if there is no match to act on."""
    problem: str | None = None
    terminator: str = "\n"
    oversize: bool = False
    """It runs on past `end`, to the next terminator."""


def compile_rules(config: Config, compiler: StepCompiler) -> list[Rule]:
    remembered = {var for var, _ in config.array_slots}
    rules: list[Rule] = []
    for expression in config.expressions:
        matcher, below = expression.matcher, list(descendants(expression))
        rules.append(
            Rule(
                expression,
                matcher.finder(first_line_only=True) if isinstance(matcher, Regex) else matcher.finder(),
                compiler.top_level(expression),
                counter=sum(rule.expression.counted for rule in rules) if expression.counted else None,
                writes=any(isinstance(node, Data) for node in below),
                remembers=any(isinstance(node, Var) and node.id in remembered for node in below),
            )
        )
    return [rule for rule in rules if rule.expression.applies_to(0)]


class Cutter:
    def __init__(self, config: Config, rules: list[Rule], window: Window, memory: Memory) -> None:
        self.limit = min(max(config.buffer_size, LEAST_RECORD_LIMIT), GREATEST_RECORD_LIMIT)
        self._strict = not config.ignore_errors
        self._rules = rules
        self._window = window
        self._counts = memory.counts

    def next_piece(self) -> Piece | None:
        """The piece at the window's position, which is not moved. None at the end of the input."""
        window = self._window
        held = window.fill(self.limit + 1)
        if not held:
            return None
        text, pos = window.text, window.pos
        more = held > self.limit
        horizon = pos + (self.limit if more else held)
        for rule in self._rules:
            expression = rule.expression
            if rule.counter is not None and self._counts[rule.counter] >= expression.max_match:
                continue
            try:
                found = rule.find(text, pos, horizon)
            except Runaway as error:
                return self._up_to("\n", horizon, more, f"{error}: {expression.label}")
            if found is None:
                continue
            start, end, groups = found
            if end == horizon:
                return self._at_horizon(rule, start, end, groups, more)
            return Piece(end, rule, groups, self._skipped(rule, start) if start > pos else None)
        piece = self._up_to("\n", horizon, more, None)
        if self._strict and not piece.oversize and (line := text[pos : piece.end].strip(BLANK)):
            piece.problem = f"No top-level expression matches: unmatched content: {excerpt(line)}"
        return piece

    def take_oversize(self, piece: Piece) -> bytes:
        """Moves past the piece, however long it is, and returns the first of its bytes."""
        window, kept, terminator = self._window, bytearray(), piece.terminator
        window.take_into(kept, max(piece.end - len(terminator), window.pos), self.limit)
        while (cut := window.text.find(terminator, window.pos)) < 0 and not window.complete:
            window.take_into(kept, max(len(window.text) - len(terminator), window.pos), self.limit)
            window.fill(self.limit + len(terminator))
        window.take_into(kept, len(window.text) if cut < 0 else cut + len(terminator), self.limit)
        return bytes(kept)

    def _skipped(self, rule: Rule, start: int) -> str | None:
        text = self._window.text[self._window.pos : start]
        return skipped_text(rule.expression, text) if self._strict and text.strip(BLANK) else None

    def _at_horizon(self, rule: Rule, start: int, end: int, groups: Groups, more: bool) -> Piece:
        """A match that takes all the text in view is the last record, or else one that never ends."""
        matcher, label = rule.expression.matcher, rule.expression.label
        terminator = matcher.delimiter if isinstance(matcher, Split) else "\n"
        if isinstance(matcher, Split) and matcher.leaves_container_open(groups[0]):
            piece = self._up_to(terminator, end, more, f"{matcher.container_start} is never closed: {label}")
        elif more:
            piece = self._oversize(end, terminator)
        else:
            return Piece(end, rule, groups, self._skipped(rule, start), terminator)
        piece.rule = rule  # it counts as a match, or the line after a broken heading would become the heading
        return piece

    def _up_to(self, terminator: str, horizon: int, more: bool, problem: str | None) -> Piece:
        cut = self._window.text.find(terminator, self._window.pos, horizon)
        if cut < 0 and more:
            return self._oversize(horizon, terminator)
        return Piece(horizon if cut < 0 else cut + len(terminator), problem=problem, terminator=terminator)

    def _oversize(self, horizon: int, terminator: str) -> Piece:
        problem = f"the record is longer than the limit of {self.limit:,} characters (see bufferSize)"
        return Piece(horizon, problem=problem, terminator=terminator, oversize=True)
