"""How a landmark, and the keywords that a photo has already, are written in each XMP field."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from vedute.collection.markup import escape
from vedute.collection.xmp import HIERARCHY, LOCATION, SUBJECT, TAGS_LIST, Field, Packet, structure_value, text_item

ROOT = "Landmarks"
FIELDS = (SUBJECT, HIERARCHY, TAGS_LIST, LOCATION)
# No program has an escape for its separator, so a name gets a look-alike in its place.
LOOK_ALIKES = str.maketrans({"/": "\N{DIVISION SLASH}", "|": "\N{BROKEN BAR}"})
NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Tag:
    """A landmark as it goes into a sidecar."""

    id: str
    name: str
    city: str | None = None
    country: str | None = None
    source: str = field(default="atlas", compare=False)

    @property
    def levels(self) -> list[str]:
        """Landmarks, country, city, name, without those that are unknown."""
        return [level for text in (ROOT, self.country, self.city, self.name) if (level := _clean(text))]

    def value(self, where: Field) -> str:
        """The tag in one of `FIELDS`, as `Packet.values` reads it."""
        if where is LOCATION:
            return structure_value(self._location())
        if where is SUBJECT:
            return self.levels[-1]
        return where.separator.join(level.translate(LOOK_ALIKES) for level in self.levels)

    def item(self, where: Field) -> str:
        """The markup of `value`."""
        if where is not LOCATION:
            return text_item(self.value(where))
        lines = [f'<rdf:li rdf:parseType="Resource" xmlns:{LOCATION.prefix}="{LOCATION.namespace}">']
        for member, text in self._location().items():
            content = escape(text)
            if member == "LocationName":
                content = f'<rdf:Alt><rdf:li xml:lang="x-default">{content}</rdf:li></rdf:Alt>'
            lines.append(f" <{LOCATION.prefix}:{member}>{content}</{LOCATION.prefix}:{member}>")
        return "\n".join([*lines, "</rdf:li>"])

    def _location(self) -> dict[str, str]:
        members = {"LocationName": self.name, "Sublocation": self.name, "City": self.city, "CountryName": self.country}
        return {member: _clean(text) for member, text in members.items() if _clean(text)}


def seeds(where: Field, sidecar: Packet, embedded: list[Packet], iptc: Iterable[str]) -> list[str]:
    """The markup of the items that a new field starts with, since photo managers read it in place of the others."""
    if where is LOCATION:
        return list(dict.fromkeys(item for packet in embedded for item in packet.excerpts(LOCATION)))
    packets = [sidecar, *embedded]
    paths = [
        value.split(hierarchy.separator)
        for hierarchy in sorted((TAGS_LIST, HIERARCHY), key=lambda other: other is not where)
        for packet in packets
        for value in packet.values(hierarchy)
    ]
    flat = [*(value for packet in packets for value in packet.values(SUBJECT)), *map(_clean, iptc)]
    if where is SUBJECT:
        values = flat + [path[-1] for path in paths]
    else:
        # Flat keywords repeat the levels of the hierarchical ones.
        levels = {level for path in paths for level in path}
        paths += [[keyword] for keyword in flat if keyword not in levels]
        safe = where.separator.translate(LOOK_ALIKES)
        values = [where.separator.join(level.replace(where.separator, safe) for level in path) for path in paths]
    return [text_item(value) for value in dict.fromkeys(values) if value.strip()]


def _clean(text: str | None) -> str:
    return NOT_IN_XML.sub(" ", text or "").strip()
