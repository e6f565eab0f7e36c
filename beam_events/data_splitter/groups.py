"""Applies a group's expressions to its text, until none of them advances."""

from collections.abc import Callable, Sequence

from beam_events.data_splitter.config import Expression, Group
from beam_events.data_splitter.matchers import BLANK, Groups, Runaway, Split

Step = Callable[[Groups, int], None]
"""Acts on a match, given its groups and its number (from 0) among the matches of its parent."""
RunGroup = Callable[[str, int], None]

TOO_FEW_MATCHES = "Expression did not match the required number of times"
_SHOWN_CHARACTERS = 200


def excerpt(text: str) -> str:
    shown = text[:_SHOWN_CHARACTERS].replace("\n", "\\n").encode(errors="replace").decode()
    return f"[{shown}{'...' if len(text) > _SHOWN_CHARACTERS else ''}]"


def skipped_text(expression: Expression, text: str) -> str:
    return f"Text was skipped to reach a match: {expression.label} unmatched content: {excerpt(text)}"


# Stroom's conformance cases fix the wording of the next two reasons.
def too_few_matches(expression: Expression, count: int) -> str:
    return f"{TOO_FEW_MATCHES} (match count: {count}): {expression.label}"


def _left_over(group: Group, text: str) -> str:
    return (
        "Expressions failed to match all of the content provided by group:"
        f" {group.label} unmatched content: {excerpt(text)}"
    )


def compile_group(group: Group, bodies: Sequence[Step], problems: list[str]) -> RunGroup:
    """`bodies` holds what to do for a match of each expression. Errors are added to `problems`."""
    first = group.children[0]
    if isinstance(first.matcher, Split) and len(bodies) == 1 and first.unconditional and not group.reverse:
        return _every_field(first.matcher, bodies[0])
    return _first_match_wins(group, bodies, problems)


def _every_field(split: Split, body: Step) -> RunGroup:
    """A lone split consumes everything, so there is nothing to choose and nothing can go wrong."""
    list_fields = split.field_lister()

    def run(text: str, _parent_index: int) -> None:
        for index, groups in enumerate(list_fields(text)):
            body(groups, index)

    return run


def _first_match_wins(group: Group, bodies: Sequence[Step], problems: list[str]) -> RunGroup:
    rules = [
        (place, expression, expression.matcher.finder(), body)
        for place, (expression, body) in enumerate(zip(group.children, bodies, strict=True))
    ]
    minimums = [(place, expression) for place, expression, _, _ in rules if expression.min_match]
    any_order, strict = group.any_order, not group.ignore_errors
    direction = -1 if group.reverse else 1

    def run(text: str, parent_index: int) -> None:
        text = text[::direction]
        counts = [0] * len(rules)
        pos, size, index = 0, len(text), 0
        while pos < size:
            for place, expression, find, body in rules:
                if counts[place] >= expression.max_match:
                    continue
                if expression.only_match and not expression.applies_to(parent_index):
                    continue
                try:
                    found = find(text, pos, size)
                except Runaway as error:
                    problems.append(f"{error}: {expression.label}")
                    return
                if found is None:
                    continue
                start, end, groups = found
                if any_order and start == end:
                    continue  # cutting out nothing would never finish
                if any_order and start > pos:
                    text = text[pos:start] + text[end:]
                    end, size = 0, len(text)
                elif start > pos and strict and text[pos:start].strip(BLANK):
                    problems.append(skipped_text(expression, text[pos:start][::direction]))
                body(groups, index)
                counts[place] += 1
                pos, index = end, index + 1
                break
            else:
                break
        for place, expression in minimums:
            if counts[place] < expression.min_match and expression.applies_to(parent_index):
                problems.append(too_few_matches(expression, counts[place]))
        if pos < size and strict and text[pos:].strip(BLANK):
            problems.append(_left_over(group, text[pos:][::direction]))

    return run
