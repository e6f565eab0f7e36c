"""Writing rolling files, from any kind of input and windows."""

from collections.abc import Mapping
from typing import Any

import apache_beam as beam
from apache_beam.transforms import trigger, window

from beam_events.delivery.settings import Delivery, FileSettings
from beam_events.delivery.staging import Encoder
from beam_events.delivery.xml_encoding import encode_events
from transforms.commit import CommitEachWindow, InWindow
from transforms.step import Location, PCollection


class Deliver(beam.PTransform):
    """Commits batches, rejects, counts and receipts together. `WriteRollingFiles` is this, for XML events.

    With `keep_open`, files that are neither full nor due stay open for a later pipeline to fill.
    """

    def __init__(self, delivery: Delivery, encode: Encoder, keep_open: bool = False) -> None:
        super().__init__()
        self._delivery, self._encode, self._keep_open = delivery, encode, keep_open

    def expand(self, elements: PCollection) -> PCollection:
        merges = elements.windowing.windowfn.is_merging()
        if not (elements.is_bounded and elements.windowing.is_default()):
            elements = (
                elements
                | "Note windows" >> beam.Map(_with_window)
                | "Window by arrival" >> self._by_arrival(elements)
            )
        return elements | "Deliver" >> CommitEachWindow(self._delivery, self._encode, self._keep_open, merges)

    def _by_arrival(self, elements: PCollection) -> beam.WindowInto:
        """Commits follow arrival, in the global window, so that nothing can be too late for one."""
        period = min(
            each.period for each in (self._delivery.files, *self._delivery.files_by_destination.values())
        )
        on_arrival = trigger.AfterWatermark(early=trigger.AfterProcessingTime(period))
        return beam.WindowInto(
            window.GlobalWindows(),
            trigger=trigger.DefaultTrigger() if elements.is_bounded else on_arrival,
            accumulation_mode=trigger.AccumulationMode.DISCARDING,
        )

    def display_data(self) -> dict[str, str]:
        return {"output": str(self._delivery.output)}


class WriteRollingFiles(Deliver):
    """Writes each destination's events to `output/<destination>/fwd_<ms>.ready`, and the rejects as JSON Lines.

    Other keywords are those of `FileSettings`; `by_destination` gives a destination settings of its own.
    Bounded input is published when it ends, and unbounded input once every `frequency` of arrival time.
    Events of different Beam windows go to different files, and none is too late. Retried bundles double
    nothing. Returns the path of each finished file of events.
    """

    def __init__(
        self,
        output: Location,
        *,
        by_destination: Mapping[str, FileSettings] | None = None,
        state: Location | None = None,
        rejects: Location | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(
            Delivery.to(output, FileSettings(**settings), by_destination, state, rejects), encode_events
        )


def _with_window(element: Any, at: Any = beam.DoFn.WindowParam) -> Any:
    is_interval = isinstance(at, window.IntervalWindow)
    return InWindow(element, (at.start.micros // 1000, at.end.micros // 1000)) if is_interval else element
