"""What a splitter carries from one record to the next."""

import json
from dataclasses import dataclass

from beam_events.data_splitter.config import Config
from beam_events.data_splitter.steps import Arrays


@dataclass(slots=True)
class Memory:
    matches: int
    """Top-level matches so far."""
    counts: list[int]
    """The same for each top-level expression that has a `minMatch` or `maxMatch`."""
    arrays: Arrays
    saved: str = ""
    """The part of `state` that seldom changes. Whoever changes `counts` or `arrays` empties it."""

    @classmethod
    def restore(cls, config: Config, state: str) -> "Memory":
        """The state may come from an earlier version of the config: what no longer fits is left out."""
        matches, counts, arrays = json.loads(state or "[0, [], []]")
        saved = {(var, group): dict(values) for var, group, values in arrays}
        counted = sum(expression.counted for expression in config.expressions)
        return cls(
            matches,
            (counts + [0] * counted)[:counted],
            {slot: saved.get(slot, {}) for slot in sorted(config.array_slots)},
        )

    def state(self) -> str:
        if not self.saved:
            arrays = [[*slot, list(values.items())] for slot, values in self.arrays.items()]
            self.saved = json.dumps([self.counts, arrays], separators=(",", ":"))[1:]
        return f"[{self.matches},{self.saved}"
