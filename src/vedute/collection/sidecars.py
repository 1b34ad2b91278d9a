"""Brings one sidecar file in line with the tags that it should have, or leaves it exactly as it is."""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from vedute.collection.keywords import Tag
from vedute.collection.ledger import TaggedPacket
from vedute.collection.markup import SidecarError
from vedute.collection.xmp import LEDGER, Packet
from vedute.errors import PhotoError
from vedute.files import replacing
from vedute.photos import embedded_keywords

MAX_BYTES = 16 << 20


@dataclass(frozen=True)
class Change:
    """What was done to a sidecar, or would be. With an `error`, nothing was."""

    sidecar: str
    added: tuple[Tag, ...] = ()
    removed: tuple[Tag, ...] = ()
    ours: frozenset[str] = frozenset()  # the ids of our tags that it has afterwards
    declined: frozenset[str] = frozenset()  # the ids of our tags that the user deleted from it
    error: str | None = None
    withheld: tuple[Tag, ...] = ()  # previewed and not written, and now never to be


def retag(
    sidecar: Path,
    photos: Sequence[Path],
    wanted: Sequence[Tag],
    *,
    write: bool,
    written: Collection[str] = (),
    spare: Callable[[Tag], bool] = lambda _: False,
    restore: bool = False,
) -> Change:
    """Make `wanted` our tags in the sidecar of `photos`, but for those that the user deleted, unless we `restore` them.

    `written` has the ids that an earlier run wrote, for the case that the whole sidecar or our record in it is gone.
    An unwanted tag stays if `spare` says so.
    """

    def edit(packet: TaggedPacket) -> Change:
        recorded = packet.declined()
        declined = recorded | (set(written) - {tag.id for tag in packet.tags})
        outdated = [tag for tag in packet.tags if tag not in wanted and not spare(tag)]
        if restore:
            outdated += [tag for tag in packet.tags if tag.id in declined and tag in wanted]
            declined -= {tag.id for tag in wanted}
        staying = [tag for tag in packet.tags if tag not in outdated]
        new = [tag for tag in wanted if tag not in staying and tag.id not in declined]
        packet.remove(outdated, decline=(recorded & declined) - {tag.id for tag in staying})
        packet.add(new, cache(partial(_embedded, photos)))
        removed = tuple(tag for tag in outdated if tag not in new)
        ours = frozenset(tag.id for tag in packet.tags) - declined
        return Change(str(sidecar), tuple(new), removed, ours, frozenset(declined))

    return _rewrite(sidecar, edit, write, model=photos[0], adds=bool(wanted))


def untag_sidecar(sidecar: Path, *, write: bool, chosen: Callable[[Tag], bool] | None = None) -> Change:
    """Take out all our tags, or the `chosen` ones, which then count as deleted by the user."""

    def edit(packet: TaggedPacket) -> Change:
        leaving = [tag for tag in packet.tags if chosen is None or chosen(tag)]
        declined = packet.declined() | ({tag.id for tag in leaving} if chosen else set())
        staying = {tag.id for tag in packet.tags if tag not in leaving}
        if leaving or not chosen:
            packet.remove(leaving, decline=declined - staying if staying else ())
        return Change(str(sidecar), (), tuple(leaving), frozenset(staying - declined), frozenset(declined))

    return _rewrite(sidecar, edit, write, model=sidecar, adds=False)


def _embedded(photos: Sequence[Path]) -> tuple[list[Packet], list[str]]:
    packets, keywords = [], []
    for photo in photos:
        try:
            xmp, iptc = embedded_keywords(photo)
        except PhotoError as error:
            raise SidecarError(f"the keywords in {photo.name} cannot be read: {error}") from None
        keywords += iptc
        try:
            packets += [Packet(xmp)] if xmp else []
        except SidecarError as error:
            # More lenient programs do read such keywords, and new fields would hide them.
            if any(name in (xmp or b"") for name in (b":subject", b":hierarchicalSubject", b":TagsList")):
                raise SidecarError(f"it would hide the keywords in {photo.name}, whose XMP is bad: {error}") from None
    return packets, keywords


def _rewrite(sidecar: Path, edit: Callable[[TaggedPacket], Change], write: bool, model: Path, adds: bool) -> Change:
    """A new file takes its owner and permissions from `model`."""
    try:
        before = _read(sidecar)
        # With nothing to add and nothing of ours in it, a sidecar is none of our business, even if it does not parse.
        packet = TaggedPacket(before if adds or LEDGER.namespace.encode() in (before or b"") else None)
        unedited = packet.data
        change = edit(packet)
        if len(packet.data or b"") > MAX_BYTES:
            raise SidecarError(f"it would grow larger than {MAX_BYTES >> 20} MB")
        if packet.data != unedited and write:
            _save(sidecar, before, packet.data, model)
        return change
    except SidecarError as error:
        return Change(str(sidecar), error=str(error))
    except OSError as error:
        return Change(str(sidecar), error=(error.strerror or str(error)).lower())


def _read(sidecar: Path) -> bytes | None:
    try:
        status = sidecar.stat()
    except FileNotFoundError:
        if sidecar.is_symlink():
            raise SidecarError("it is a link to a file that is missing") from None
        return None
    if stat.S_ISDIR(status.st_mode):
        os.scandir(sidecar).close()  # `walk` yields a folder that it cannot list: this raises the cause.
    if not stat.S_ISREG(status.st_mode):
        raise SidecarError("it is not a regular file")
    if status.st_size > MAX_BYTES:
        raise SidecarError(f"it is larger than {MAX_BYTES >> 20} MB")
    return sidecar.read_bytes()


def _save(sidecar: Path, before: bytes | None, after: bytes | None, model: Path) -> None:
    target = sidecar.resolve()
    # A rename would get past the file's own protection. Behind a link, that may be git-annex's, which root must heed.
    locked = sidecar.is_symlink() and not target.stat().st_mode & stat.S_IWUSR
    if before is not None and (locked or not os.access(target, os.W_OK)):
        raise SidecarError("it is read-only")
    if after is None and not sidecar.is_symlink():
        _check_unchanged(sidecar, before)
        sidecar.unlink()
        return
    with replacing(target) as draft, draft.open("xb") as file:
        original = model.stat() if before is None else target.stat()
        # Network drives refuse these, and only root may give a file away.
        for owner in ((-1, original.st_gid), (original.st_uid, -1)):
            with suppress(OSError, AttributeError):
                os.chown(draft, *owner)
        with suppress(OSError):
            if before is None:
                draft.chmod(original.st_mode & 0o666 | stat.S_IWUSR)
            else:
                shutil.copystat(target, draft)  # Access lists and other extended attributes too.
        file.write(Packet().data if after is None else after)
        file.flush()
        os.fsync(file.fileno())  # The slow step comes first, so that the rename follows the check at once.
        _check_unchanged(sidecar, before)


def _check_unchanged(sidecar: Path, before: bytes | None) -> None:
    if _read(sidecar) != before:
        raise SidecarError("another program changed it meanwhile")
