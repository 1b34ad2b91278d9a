"""Tags a folder's photos, and takes the tags out again."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from vedute.atlas import load_atlas
from vedute.atlas.landmark import fold
from vedute.collection.catalog import Catalog, Entry, Scan, timed_batches
from vedute.collection.criteria import Criteria
from vedute.collection.keywords import Tag
from vedute.collection.listing import File, stamp_of
from vedute.collection.memory import SidecarMemory
from vedute.collection.sidecars import Change, retag, untag_sidecar
from vedute.errors import StoreError, UsageError
from vedute.files import DRAFTS
from vedute.parallel import ordered_map
from vedute.photos import RAW_SUFFIXES, walk, xmp_names

DRAFT_SECONDS = 1  # A draft of a sidecar that is still there after this long was left by a killed run.


@dataclass
class _Job:
    """One sidecar. A RAW file and its JPEG may share it."""

    sidecar: str
    stamp: str
    entries: list[Entry] = field(default_factory=list)
    wanted: list[Tag] = field(default_factory=list)


def tag_photos(
    catalog: Catalog, scan: Scan, criteria: Criteria, *, write: bool = False, restore: bool = False
) -> Iterator[tuple[list[Entry], Change]]:
    """Yield each sidecar that has or should have a tag of ours, with its photos. Only with `write` is any changed.

    `scan` must be by the same `criteria`. With `restore`, tags that the user deleted are added again.
    """
    memory, sources = SidecarMemory(catalog.store), {"atlas": criteria.atlas, "gallery": criteria.gallery is not None}
    consulted = [source for source, used in sources.items() if used]

    def state(job: _Job, stamp: str) -> str:
        return f"{stamp}{[(tag.id, tag.name, tag.city, tag.country) for tag in job.wanted]!a}{consulted}{restore}"

    def run(job: _Job) -> tuple[_Job, Change, str]:
        change = retag(
            Path(job.sidecar),
            [Path(entry.path) for entry in job.entries],
            job.wanted,
            write=write,
            written=memory.written(job.sidecar),
            # A run without the gallery cannot tell that a tag from the gallery is wrong, unless it knows better.
            spare=lambda tag: not job.wanted and tag.source not in consulted,
            restore=restore,
        )
        return job, change, stamp_of(job.sidecar) if write and (change.added or change.removed) else job.stamp

    def record(job: _Job, change: Change, stamp: str) -> None:
        if not write and (change.added or change.removed):
            memory.remember(change, memory.written(job.sidecar), state(job, stamp))
            return
        memory.remember(replace(change, added=(), removed=()), change.ours | change.declined, state(job, stamp))
        for entry in job.entries if stamp != job.stamp else ():
            catalog.note_own_write(entry.file, job.stamp, stamp)

    open_jobs = []
    for job in _jobs(scan):
        known = memory.outcome(job.sidecar, state(job, job.stamp))
        if known is None or (write and (known.added or known.removed)):
            open_jobs.append(job)
        elif _matters(known):
            yield job.entries, known
    for batch in timed_batches(ordered_map(run, open_jobs)):
        # On a full disk, what was and was not done must still be told.
        with suppress(StoreError), catalog.store.writing():
            for job, change, stamp in batch:
                if not change.error:
                    record(job, change, stamp)
        yield from ((job.entries, change) for job, change, _ in batch if _matters(change))
    if write:
        _remove_drafts(job.sidecar for job in open_jobs)


def untag_photos(
    paths: Sequence[str | os.PathLike[str]], landmark: str | None = None, *, write: bool = False
) -> Iterator[Change]:
    """Take our tags, or one landmark's, out of the sidecars in folders, of photos, or given themselves.

    One landmark counts as deleted by the user, so that `tag_photos` does not add it again. It is also withheld where a
    preview has offered it.
    """
    sidecars = list(dict.fromkeys(sidecar for path in paths for sidecar in _sidecars_at(Path(path))))
    ids = {landmark, *(known.id for known in load_atlas().named(landmark))} if landmark else set()

    def chosen(tag: Tag) -> bool:
        return tag.id in ids or tag.name == landmark or fold(tag.name) == (fold(landmark or "") or None)

    changes = ordered_map(
        lambda one: untag_sidecar(one, write=write, chosen=None if landmark is None else chosen), sidecars
    )
    with ExitStack() as stack:
        memory = None
        with suppress(StoreError, OSError):  # The sidecars alone are enough.
            if write or landmark is not None:
                memory = SidecarMemory(stack.enter_context(Catalog.open()).store)
        for batch in timed_batches(change for change in changes if change.removed or change.error):
            if memory and write:
                with suppress(StoreError), memory.store.writing():
                    for change in batch:
                        gone = {tag.id for tag in change.removed}
                        memory.remember(change, (memory.written(change.sidecar) - gone) | change.declined)
            yield from batch
        if memory and landmark is not None:
            yield from _withhold(memory, paths, chosen, write)
    if write:
        _remove_drafts(map(str, sidecars))


def _withhold(
    memory: SidecarMemory, paths: Sequence[str | os.PathLike[str]], chosen: Callable[[Tag], bool], write: bool
) -> list[Change]:
    offered = {sidecar: tuple(filter(chosen, tags)) for path in paths for sidecar, tags in memory.previewed(Path(path))}
    changes = [Change(sidecar, withheld=tags) for sidecar, tags in offered.items() if tags]
    if write and changes:
        with memory.store.writing():
            for change in changes:
                memory.withhold(change.sidecar, change.withheld)
    return changes


def _matters(change: Change) -> bool:
    return bool(change.added or change.removed or change.ours or change.declined or change.error)


def _jobs(scan: Scan) -> list[_Job]:
    # Without its other photo, what a shared sidecar should hold is unknown.
    undecided = {sidecar for file, _ in scan.errors for sidecar in _targets(file)}
    jobs: dict[str, _Job] = {}
    for entry in scan.entries:
        for sidecar in _targets(entry.file) if entry.sightings or entry.file.sidecars else ():
            if sidecar not in jobs:
                jobs[sidecar] = _Job(sidecar, stamp_of(sidecar))
            job = jobs[sidecar]
            job.entries.append(entry)
            tags = (Tag(seen.id, seen.name, seen.city, seen.country, seen.source) for seen in entry.sightings)
            job.wanted += [tag for tag in tags if tag not in job.wanted]
    return [job for sidecar, job in jobs.items() if sidecar not in undecided]


def _targets(file: File) -> Sequence[str]:
    """The sidecar that programs read first. Lightroom reads only a RAW file's `IMG.xmp`, so that is kept up too."""
    if len(file.sidecars) > 1 and Path(file.path).suffix.lower() in RAW_SUFFIXES:
        return file.sidecars
    return file.sidecars[:1] or [f"{file.path}.xmp"]


def _sidecars_at(path: Path) -> Iterable[Path]:
    if path.is_dir():
        return walk([path], {".xmp"})
    found = [path] if path.suffix.lower() == ".xmp" else map(path.with_name, xmp_names(path.name))
    if not (sidecars := [sidecar for sidecar in found if sidecar.exists()]) and not path.exists():
        raise UsageError(f"there is no file or folder {path}")
    # Where case is ignored, both spellings of the suffix are one file.
    return {sidecar.stat().st_ino or sidecar: sidecar for sidecar in reversed(sidecars)}.values()


def _remove_drafts(sidecars: Iterable[str]) -> None:
    """By waiting, not by their dates: a NAS has a clock of its own."""
    drafts: list[Path] = []
    for folder in {sidecar.rpartition(os.sep)[0] for sidecar in sidecars}:
        with suppress(OSError):
            drafts += Path(folder).glob(DRAFTS)
    time.sleep(DRAFT_SECONDS if drafts else 0)
    for draft in drafts:
        with suppress(OSError):
            draft.unlink()
