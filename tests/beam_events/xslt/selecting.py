"""Runs one stylesheet through the router, without Beam."""

from collections import Counter
from types import SimpleNamespace

from beam_events.accounting import Reject, Tally
from beam_events.routing import Router
from beam_events.xml.batch import Batch
from beam_events.xslt.selector import XsltSelector
from tests.reading import read


def select(sheet, text, fast_path=True, **reading):
    router = Router({"X": lambda: XsltSelector(sheet, fast_path)})
    results = [result for batch in read(text, **reading)[0] for result in router.route(batch)]
    tallies = [result for result in results if isinstance(result, Tally)]
    return SimpleNamespace(
        batches=[result for result in results if isinstance(result, Batch)],
        rejects=[result for result in results if isinstance(result, Reject)],
        counts=sum(
            (Counter({key[1]: n for key, n in each.counts.items() if key[0]}) for each in tallies), Counter()
        ),
        note=tallies[0].notes["X"],
    )
