"""The lists and texts of an XMP packet, wherever and however its author wrote them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from vedute.collection.markup import Element, Markup, SidecarError, escape

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF}">
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
""".encode()


@dataclass(frozen=True)
class Field:
    """A top-level XMP property."""

    prefix: str
    local: str
    namespace: str
    container: str = "Bag"
    separator: str = ""  # between the levels of a keyword

    @property
    def name(self) -> str:
        """As `Element.name` has it."""
        return f"{self.namespace} {self.local}"

    def markup(self, content: str) -> str:
        """The property as an element that can stand anywhere."""
        tag = f"{self.prefix}:{self.local}"
        return f'<{tag} xmlns:{self.prefix}="{self.namespace}">{content}</{tag}>'


SUBJECT = Field("dc", "subject", "http://purl.org/dc/elements/1.1/")
HIERARCHY = Field("lr", "hierarchicalSubject", "http://ns.adobe.com/lightroom/1.0/", separator="|")
TAGS_LIST = Field("digiKam", "TagsList", "http://www.digikam.org/ns/1.0/", "Seq", separator="/")
LOCATION = Field("Iptc4xmpExt", "LocationShown", "http://iptc.org/std/Iptc4xmpExt/2008-02-29/")
LEDGER = Field("vedute", "Ledger", "urn:vedute:xmp:1/")


def text_item(text: str) -> str:
    """The markup of one text in a list."""
    return f"<rdf:li>{escape(text)}</rdf:li>"


def structure_value(members: dict[str, str]) -> str:
    """One text that stands for a structure, the same for each way of writing it."""
    return json.dumps(members, sort_keys=True, ensure_ascii=False)


class Packet:
    """An XMP packet. Properties may be attributes or elements, in any number of `rdf:Description` blocks."""

    def __init__(self, data: bytes = EMPTY) -> None:
        self._markup = Markup(data)
        self._rdf()

    @property
    def data(self) -> bytes:
        """The packet with all edits so far."""
        return self._markup.data

    def is_empty(self) -> bool:
        """Whether it holds no property and no comment."""
        blank = not any(map(_has_properties, self._rdf().children))
        return blank and len(self._markup.root.children) <= 1 and b"<!--" not in self.data

    def has(self, field: Field) -> bool:
        """Whether the field is there, even if empty."""
        return bool(self._elements(field)) or any(field.name in block.attributes for block in self._rdf().children)

    def is_plain(self, field: Field) -> bool:
        """Whether the field is there as a bare text, not as a list."""
        return self.has(field) and not any(element.children for element in self._elements(field))

    def values(self, field: Field) -> list[str]:
        """The items of a list, or the one text of a plain field."""
        plain = [block.attributes.get(field.name, "") for block in self._rdf().children]
        plain += [element.text for element in self._elements(field) if not element.children]
        return [text for text in plain if text.strip()] + [_value(item) for item in self._items(field)]

    def excerpts(self, field: Field) -> list[str]:
        """The markup of a list's items, for `add` in another packet."""
        return [self._markup.excerpt(item) for item in self._items(field)]

    def set_text(self, field: Field, text: str) -> None:
        """Set a plain field. A new one gets a block of its own."""
        if elements := self._as_elements(field):
            self._markup.set_content(elements[-1], escape(text))
            return
        # All blocks must be about the same thing.
        about = next((block.attributes.get(f"{RDF} about", "") for block in self._rdf().children), "")
        block = f'<rdf:Description rdf:about="{escape(about)}">\n {field.markup(escape(text))}\n</rdf:Description>'
        self._markup.append(self._rdf(), _declared(block, self._rdf()))

    def create(self, field: Field, items: Sequence[str], beside: Field) -> None:
        """Start a list of these items' markup in the block that has the field `beside`."""
        block = self._as_elements(beside)[-1].parent
        assert block is not None
        lines = "".join(f"\n{item}" for item in items).replace("\n", "\n  ")
        self._markup.append(block, field.markup("\n " + _container(field, block, f"{lines}\n ") + "\n"))

    def make_list(self, field: Field) -> None:
        """Turn a plain field into a list of its text."""
        element = self._as_elements(field)[-1]
        if element.attributes:
            raise SidecarError(f"its {field.prefix}:{field.local} is not a list")
        item = f"<rdf:li>{self._markup.content(element)}</rdf:li>" if element.text.strip() else ""
        self._markup.set_content(element, _container(field, element, item))

    def make_plain(self, field: Field) -> None:
        """The inverse of `make_list`, if no more than one item is left."""
        if (elements := self._elements(field)) and elements[-1].children and len(items := self._items(field)) <= 1:
            self._markup.set_content(elements[-1], "".join(map(self._markup.content, items)))

    def add(self, field: Field, items: Sequence[str]) -> None:
        """Append items' markup to a list that is there."""
        containers = [child for element in self._elements(field) for child in element.children]
        if not containers or containers[-1].name not in (f"{RDF} Bag", f"{RDF} Seq"):
            raise SidecarError(f"its {field.prefix}:{field.local} is not a list")
        if items:
            self._markup.append(containers[-1], "\n".join(_declared(item, containers[-1]) for item in items))

    def discard(self, field: Field, value: str) -> None:
        """Remove the last item with this value, if there is one."""
        if matches := [item for item in self._items(field) if _value(item) == value]:
            self._markup.remove(matches[-1])

    def delete(self, field: Field) -> None:
        """Remove a field, and its block if that leaves it empty."""
        while elements := self._as_elements(field):
            element, block = elements[-1], elements[-1].parent
            assert block is not None
            alone = len(block.children) == 1 and not _members(block)
            self._markup.remove(block if alone else element)

    def _rdf(self) -> Element:
        for element in (self._markup.root, *self._markup.root.children):
            if element.name == f"{RDF} RDF":
                return element
        raise SidecarError("it is not XMP")

    def _elements(self, field: Field) -> list[Element]:
        name = field.name
        return [element for block in self._rdf().children for element in block.children if element.name == name]

    def _as_elements(self, field: Field) -> list[Element]:
        for index in range(len(self._rdf().children)):
            if field.name in (block := self._rdf().children[index]).attributes:
                self._markup.attribute_to_child(block, field.name)
        return self._elements(field)

    def _items(self, field: Field) -> list[Element]:
        return [item for element in self._elements(field) for items in element.children for item in items.children]


def _declared(markup: str, parent: Element) -> str:
    """An element's markup, with the prefix `rdf` declared if its parent-to-be has another."""
    if parent.namespaces.get("rdf") == RDF or "xmlns:rdf=" in markup.partition(">")[0]:
        return markup
    return re.sub(r"^<[^\s/>]+", rf'\g<0> xmlns:rdf="{RDF}"', markup)


def _container(field: Field, parent: Element, items: str = "") -> str:
    return _declared(f"<rdf:{field.container}>{items}</rdf:{field.container}>", parent)


def _members(element: Element) -> dict[str, str]:
    """The attributes that are properties, not syntax, by local name."""
    named = ((*name.rpartition(" ")[::2], value) for name, value in element.attributes.items())
    return {local: value for namespace, local, value in named if namespace and "www.w3.org" not in namespace}


def _has_properties(block: Element) -> bool:
    return bool(block.children or _members(block))


def _value(item: Element) -> str:
    if not _has_properties(item):
        return item.text
    members: dict[str, str] = {}
    for element in item.walk():
        members |= _members(element)
        if not element.name.startswith(RDF):
            members[element.name.rpartition(" ")[2]] = "".join(inner.text.strip() for inner in element.walk())
    return structure_value(members)
