"""Reference data for stroom:lookup."""

from collections.abc import Sequence


class ReferenceData:
    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = tuple(patterns)
