"""Turns staged parts into finished files, exactly once.

A commit writes its files under their open names, records its intent in the ledger, and only then
renames them. After a crash, a file that still has its open name is one that was not published: that
holds even if a consumer has taken the finished files away.
"""

import json
import os
import shutil
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from itertools import chain
from pathlib import Path

from beam_events import disk
from beam_events.accounting import WHOLE_INPUT, Measure, Tally
from beam_events.delivery import names, rolling
from beam_events.delivery.assembly import Namer, PlannedFile
from beam_events.delivery.parts import Group, Part, traces_of, write_part
from beam_events.delivery.settings import Delivery
from beam_events.delivery.staging import Staged
from beam_events.delivery.superseding import Superseding
from beam_events.errors import RunFailed
from beam_events.ledger.entries import Commit, Completion, Entry, Held, Published, Resolved
from beam_events.ledger.state import Ledger

_WRITERS = min(8, 2 * (os.cpu_count() or 1))


class Committer:
    def __init__(self, delivery: Delivery, ledger: Ledger) -> None:
        self._delivery, self._ledger = delivery, ledger
        self._claims = delivery.state / "claims"
        self._open_folder = delivery.state / "open"

    def commit(
        self, bundles: Iterable[Staged], keep_open: bool = False, merge_windows: bool = False
    ) -> Sequence[Published]:
        """Safe to repeat. With `keep_open`, a file that is neither full nor due waits for more records."""
        with self._turn():
            bundles = list(bundles)
            new = [bundle for bundle in bundles if bundle.id not in self._ledger.bundles]
            if new or (self._ledger.open_files and (not keep_open or self.next_deadline() <= time.time())):
                self._check_unread(new)
                self._ledger.append(self._prepare(new, keep_open, merge_windows))
                self._complete()
            for bundle in bundles:
                if bundle.spool:
                    Path(bundle.spool).unlink(missing_ok=True)
            return self._ledger.last_published if new else ()

    def record(self, entry: Entry) -> None:
        with self._turn():
            self._ledger.append(entry)

    def recover(self) -> None:
        """Finishes an interrupted commit and clears all that is staged. Only the sole running job may."""
        with self._turn():
            shutil.rmtree(staging_folder(self._delivery), ignore_errors=True)

    def next_deadline(self) -> float:
        """When the first open file is due to roll."""
        open_files = self._ledger.open_files.items()
        deadlines = (
            self._delivery.settings(group.destination).deadline(held[0].opened_at)
            for group, held in open_files
        )
        return min(deadlines, default=float("inf"))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with disk.locked(self._delivery.state / "commit.lock", wait=True):
            self._ledger.refresh()
            self._complete()
            yield

    def _check_unread(self, bundles: Sequence[Staged]) -> None:
        for receipt in chain.from_iterable(bundle.receipts for bundle in bundles):
            if receipt.revision not in (None, self._ledger.revision(receipt.path)):
                raise RunFailed(
                    f"another run has delivered {receipt.path} meanwhile, or the reader and the writer "
                    "have different state folders; this run delivers nothing"
                )

    def _prepare(self, bundles: Sequence[Staged], keep_open: bool, merge_windows: bool) -> Commit:
        """Writes every file that the commit needs, and returns its intent."""
        now = time.time()
        superseding = Superseding(self._ledger, bundles)
        if any(bundle.input_ids for bundle in bundles):
            bundles = deepcopy(bundles)  # sifting changes them, and they are Beam's
        exported = superseding.sift(bundles)
        arrived: dict[Group, list[Part]] = defaultdict(list)
        for bundle in bundles:
            for group, parts in bundle.parts.items():
                arrived[group] += parts
        arrived = rolling.merge_windows(arrived) if merge_windows else arrived
        namer, files, closed, held = Namer(self._delivery, self._ledger, now), [], [], []
        for group in {**self._ledger.open_files, **arrived}:
            settings, before = (
                self._delivery.settings(group.destination),
                self._ledger.open_files.get(group, []),
            )
            parts = sorted(arrived.get(group, ()), key=lambda part: (part.source, part.first_record))
            full, rest = rolling.fill_files(group, [each.part for each in before] + parts, settings)
            is_due = bool(before) and settings.deadline(before[0].opened_at) <= now
            if rest and (is_due or not keep_open or group.destination is None):
                full, rest = [*full, rest], []
            files += [namer.plan(group, parts) for parts in full]
            closed += [group] if full and before else []
            if new_parts := rest if full else parts:
                held.append(Held(group, now, self._hold(group, new_parts)))
        self._write(files)
        retried = list(chain.from_iterable(bundle.retried for bundle in bundles))
        unchanged = set().union(*(bundle.unchanged for bundle in bundles))
        return Commit(
            time=now,
            bundles=[bundle.id for bundle in bundles],
            receipts=list(chain.from_iterable(bundle.receipts for bundle in bundles)),
            tallies=_add_up(bundles),
            files=[file.published() for file in files],
            closed=closed,
            held=held,
            resolved=[
                Resolved(each.file, each.reject_id, each.destinations)
                for each in retried
                if each.reject_id not in unchanged
            ],
            exported=exported,
            withdrawn=superseding.withdrawn_files(),
        )

    def _hold(self, group: Group, parts: Sequence[Part]) -> Part:
        """Copies the records of a file that stays open out of the spool, which is neither flushed nor kept."""
        disk.make_folder(self._open_folder)
        with open(self._open_folder / uuid.uuid4().hex, "xb", opener=disk.open_privately) as file:
            data = chain.from_iterable(disk.read_span(part.path, part.offset, part.size) for part in parts)
            lengths = [length for part in parts for length in part.lengths()]
            traces = traces_of(parts).tobytes() if group.is_translation else b""
            held = write_part(file, parts[0].source, parts[0].first_record, data, lengths, traces)
            disk.sync_file(file)
        disk.sync_folder(self._open_folder)
        return held

    def _write(self, files: Sequence[PlannedFile]) -> None:
        # Each name is noted before its file exists, so that recovery removes our leftovers and no one else's.
        with open(self._claims, "wb", buffering=0) as claims:
            for file in files:
                disk.make_folder(file.staged.parent, file.settings.folder_mode)
                start = claims.tell()
                claims.write(json.dumps(self._ledger.relative(str(file.staged))).encode() + b"\n")
                try:
                    file.staged.touch(0o666 if file.settings.mode is None else 0o600, exist_ok=False)
                except FileExistsError:
                    claims.truncate(start)
                    raise
        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(PlannedFile.write, files))
        for folder in {file.staged.parent for file in files}:
            disk.sync_folder(folder)

    def _complete(self) -> None:
        """Publishes the last commit if that is still to do, and removes what no commit refers to."""
        if commit := self._ledger.unfinished:
            for name in commit.withdrawn:
                Path(name).unlink(missing_ok=True)
            finished = [_publish(Path(file.staged), Path(file.finished)) for file in commit.files]
            for folder in {path.parent for path in finished}:
                disk.sync_folder(folder)
            self._ledger.append(Completion(list(map(str, finished))))
        if self._claims.exists():
            # Those of a finished commit have been renamed by now.
            for line in self._claims.read_bytes().split(b"\n")[:-1] if not commit else ():
                Path(self._ledger.absolute(json.loads(line))).unlink(missing_ok=True)
            self._claims.unlink()
        held = {each.part.path for parts in self._ledger.open_files.values() for each in parts}
        for path in self._open_folder.glob("*"):
            if str(path) not in held:
                path.unlink()


def staging_folder(delivery: Delivery) -> Path:
    return delivery.state / "staging"


def _publish(staged: Path, finished: Path) -> Path:
    """If another program has taken the finished name since it was chosen, the file gets a similar one."""
    for name in names.variations(finished.name):
        try:
            disk.rename_new(staged, finished.with_name(name))
        except FileExistsError:
            continue
        except FileNotFoundError:
            if not staged.parent.is_dir():
                raise RunFailed(
                    f"{staged.parent} is missing, and may hold files that are not yet published: "
                    "mount it, or make it again if it was removed"
                ) from None
            break  # published before a crash
        return finished.with_name(name)
    return finished


def _add_up(bundles: Sequence[Staged]) -> list[Tally]:
    total = Staged()
    for bundle in bundles:
        for tally in bundle.tallies.values():
            total.tally(tally.input_id).merge(tally)
        for retried in bundle.retried:
            for destination in retried.destinations or [WHOLE_INPUT]:
                total.tally(retried.input_id).add(destination, Measure.RETRIED)
    return list(total.tallies.values())
