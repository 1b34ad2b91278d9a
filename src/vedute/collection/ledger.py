"""Puts tags into a packet and takes them out again, by a record of our own changes that is kept in the packet.

The record is one text property, which other programs carry along when they rewrite a sidecar.
"""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, field

from vedute.collection.keywords import FIELDS, Tag, seeds
from vedute.collection.markup import SidecarError
from vedute.collection.xmp import HIERARCHY, LEDGER, SUBJECT, TAGS_LIST, Field, Packet

# The XMP packets and the IPTC keywords inside the photos that a sidecar belongs to. Called only if a field is created.
Embedded = Callable[[], tuple[list[Packet], list[str]]]


@dataclass
class Ledger:
    """What we did to one sidecar. The dictionaries are keyed by a field's local name."""

    made: bool = False  # the file itself
    tags: list[Tag] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)  # ids of former tags that the user deleted
    added: dict[str, list[str]] = field(default_factory=dict)  # values that were not there before
    created: dict[str, list[str]] = field(default_factory=dict)  # fields that were not there, with their seeds
    filled: dict[str, list[str]] = field(default_factory=dict)  # fields that were empty, with their seeds
    listed: list[str] = field(default_factory=list)  # fields that were a bare text
    namesakes: list[str] = field(default_factory=list)  # the user's earlier keyword paths that hold a name of ours


class TaggedPacket:
    """A packet, and the tags that we have in it."""

    def __init__(self, data: bytes | None) -> None:
        """`data` is None where there is no sidecar yet."""
        self._packet = Packet() if data is None else Packet(data)
        self._ledger = _read_ledger(self._packet) or Ledger(made=data is None)

    @property
    def data(self) -> bytes | None:
        """The sidecar's content; None if we made it and nothing is left in it."""
        return None if self._ledger.made and self._packet.is_empty() else self._packet.data

    @property
    def tags(self) -> list[Tag]:
        """Those that we wrote and have not taken out, though the user may have."""
        return list(self._ledger.tags)

    def declined(self) -> set[str]:
        """The ids of our tags that the user deleted. Most programs delete from only some of the fields."""
        missing = [
            (where, value)
            for where in (SUBJECT, HIERARCHY, TAGS_LIST)
            for value in set(self._ledger.added.get(where.local, ())) - set(self._packet.values(where))
        ]
        deleted = {tag.id for tag in self._ledger.tags if any(tag.value(where) == value for where, value in missing)}
        return deleted.union(self._ledger.declined)

    def add(self, tags: Sequence[Tag], embedded: Embedded) -> None:
        """Add to each field the values that it lacks."""
        if not tags:
            return
        packet, ledger = self._packet, self._ledger
        before = Packet(packet.data)
        for where in FIELDS:  # Our own tags are no seeds: the user may have deleted one along with its field.
            for value in ledger.added.get(where.local, ()):
                before.discard(where, value)
        packet.set_text(LEDGER, "")
        for where in FIELDS:
            if not packet.has(where):
                packet.create(where, seeds(where, before, *embedded()), beside=LEDGER)
                ledger.created[where.local] = packet.values(where)
            elif packet.is_plain(where):
                packet.make_list(where)
                ledger.listed.append(where.local)
            if where is TAGS_LIST and where.local not in ledger.created and not packet.values(where):
                # Immich reads the next field only while this one is empty. It is empty on purpose where it overrides
                # keywords in the photo, so those are no seeds here.
                packet.add(where, seeds(where, before, [], []))
                ledger.filled[where.local] = packet.values(where)
            present = set(packet.values(where))
            new = {value: tag.item(where) for tag in tags if (value := tag.value(where)) not in present}
            packet.add(where, list(new.values()))
            ledger.added.setdefault(where.local, []).extend(new)
        ledger.tags += tags
        ledger.namesakes += sorted({path for tag in tags for path in self._users_paths(tag.value(SUBJECT))})
        self._record()

    def remove(self, tags: Collection[Tag], decline: Collection[str] = ()) -> None:
        """Take out what `add` put in for these tags, and keep on record only the given ids as declined."""
        packet, ledger = self._packet, self._ledger
        if not tags and set(decline) == set(ledger.declined):
            return
        ledger.tags = [tag for tag in ledger.tags if tag not in tags]
        ledger.declined = sorted(decline)
        for where in FIELDS:
            needed = {tag.value(where) for tag in ledger.tags}
            for value in [value for value in ledger.added.get(where.local, ()) if value not in needed]:
                # If the user has since filed the name under a keyword of their own, the flat keyword is theirs too.
                if where is not SUBJECT or self._users_paths(value) <= set(ledger.namesakes):
                    packet.discard(where, value)
                ledger.added[where.local].remove(value)
            if not ledger.tags:
                self._release(where)
        if not ledger.tags:
            self._ledger = Ledger(ledger.made, declined=ledger.declined)
        self._record()

    def _release(self, where: Field) -> None:
        """A field that the user has changed stays, seeds and all: it now stands in for the photo's own keywords."""
        packet, ledger = self._packet, self._ledger
        values = sorted(packet.values(where))
        if where.local in ledger.created and sorted(ledger.created[where.local]) == values:
            packet.delete(where)
            return
        if sorted(ledger.filled.get(where.local, ())) == values:
            for value in values:
                packet.discard(where, value)
        if where.local in ledger.listed:
            packet.make_plain(where)

    def _users_paths(self, name: str) -> set[str]:
        return {
            path
            for where in (HIERARCHY, TAGS_LIST)
            for path in self._packet.values(where)
            if name in path.split(where.separator) and path not in self._ledger.added.get(where.local, ())
        }

    def _record(self) -> None:
        if self._ledger.tags or self._ledger.declined:
            entries = {key: value for key, value in asdict(self._ledger).items() if value}
            self._packet.set_text(LEDGER, json.dumps(entries, separators=(",", ":")))
        else:
            self._packet.delete(LEDGER)


def _read_ledger(packet: Packet) -> Ledger | None:
    if not (texts := packet.values(LEDGER)):
        return None
    try:
        entries = json.loads(texts[-1])
        return Ledger(**entries | {"tags": [Tag(**tag) for tag in entries.get("tags", ())]})
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise SidecarError("its record of Vedute's tags is damaged, or from a newer release") from None
