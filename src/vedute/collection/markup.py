"""XML that is edited in place: every byte outside an edit stays as it was.

Parsing and printing a whole sidecar would turn line breaks in attributes into spaces, and CR LF into LF.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from vedute.errors import VeduteError

MAX_DEPTH = 100
ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
START_TAG = re.compile(rb"<([^\s/>]+)(?:" + ATTRIBUTE.pattern + rb")*\s*(?P<empty>/?)>")


class SidecarError(VeduteError):
    """A sidecar was left as it is. The message is the cause alone."""


@dataclass(eq=False)
class Element:
    """An element and where it lies. Names are a namespace and a local name, joined by a space."""

    name: str
    written_name: str  # with the file's own prefix
    attributes: dict[str, str]
    namespaces: dict[str, str]  # in scope, by prefix
    parent: "Element | None"
    start: int
    content_start: int
    content_end: int = 0
    end: int = 0
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    def walk(self) -> Iterator["Element"]:
        """This element and all inside it, in the order of the file."""
        yield self
        for child in self.children:
            yield from child.walk()


class Markup:
    """A UTF-8 XML document. Each edit parses it anew, which checks the edit and makes earlier elements stale."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.root = _parse(data)

    def append(self, parent: Element, markup: str) -> None:
        """Add a last child, on a line of its own."""
        depth, above = 1, parent.parent
        while above:
            depth, above = depth + 1, above.parent
        indent = "\n" + " " * depth
        markup = indent + markup.replace("\n", indent)
        if parent.end == parent.content_start:
            self._splice(parent.end - 2, parent.end, f">{markup}</{parent.written_name}>")
        else:
            position = parent.children[-1].end if parent.children else parent.content_start
            self._splice(position, position, markup)

    def remove(self, element: Element) -> None:
        """The inverse of `append`, to the byte."""
        start, parent = len(self.data[: element.start].rstrip()), element.parent
        if parent and (start, element.end) == (parent.content_start, parent.content_end):
            self._splice(start - 1, parent.end, "/>")
        else:
            self._splice(start, element.end, "")

    def content(self, element: Element) -> str:
        """What stands between the element's tags, as written."""
        return self.data[element.content_start : element.content_end].decode()

    def set_content(self, element: Element, markup: str) -> None:
        """Replace what stands between the element's tags."""
        if element.end == element.content_start:
            self._splice(element.end - 2, element.end, f">{markup}</{element.written_name}>")
        else:
            self._splice(element.content_start, element.content_end, markup)

    def attribute_to_child(self, element: Element, name: str) -> None:
        """Rewrite an attribute as a child element, which means the same in RDF."""
        for attribute in ATTRIBUTE.finditer(self.data, element.start, element.content_start):
            written = attribute[1].decode()
            prefix, _, local = written.partition(":")
            if f"{element.namespaces.get(prefix)} {local}" == name:
                self.append(element, f"<{written}>{escape(element.attributes[name])}</{written}>")
                self._splice(*attribute.span(), "")
                return

    def excerpt(self, element: Element) -> str:
        """An element with the declarations that it needs to stand in another document."""
        text = self.data[element.start : element.end].decode()
        tag = self.data[element.start : element.content_start].decode()
        needed = "".join(
            f' xmlns:{prefix}="{escape(uri)}"'
            for prefix, uri in element.namespaces.items()
            if prefix and f"{prefix}:" in text and f"xmlns:{prefix}" not in tag
        )
        return f"<{element.written_name}{needed}{text[1 + len(element.written_name) :]}"

    def _splice(self, start: int, end: int, markup: str) -> None:
        data = self.data[:start] + markup.encode() + self.data[end:]
        self.root, self.data = _parse(data), data


def escape(text: str) -> str:
    """Text as it must be written in an element or a double-quoted attribute."""
    return text.translate({38: "&amp;", 60: "&lt;", 62: "&gt;", 34: "&quot;", 10: "&#xA;", 13: "&#xD;"})


def _parse(data: bytes) -> Element:
    parser = expat.ParserCreate("utf-8", " ")
    parser.buffer_text, parser.buffer_size = True, len(data) + 1  # Each text comes in one piece.
    document = Element("", "", {}, {}, None, 0, 0)
    stack = [document]
    declared: dict[str, str] = {}

    def start(name: str, attributes: dict[str, str]) -> None:
        tag, parent = START_TAG.match(data, parser.CurrentByteIndex), stack[-1]
        if not tag:
            raise SidecarError("it is not in UTF-8")
        if len(stack) > MAX_DEPTH:
            raise SidecarError(f"it is nested more than {MAX_DEPTH} deep")
        namespaces = parent.namespaces | declared if declared else parent.namespaces
        element = Element(name, tag[1].decode(), attributes, namespaces, parent, *tag.span())
        if tag["empty"]:
            element.content_end = element.end = tag.end()
        declared.clear()
        parent.children.append(element)
        stack.append(element)

    def end(_: str) -> None:
        element = stack.pop()
        if not element.end:
            element.content_end = parser.CurrentByteIndex
            element.end = data.index(b">", element.content_end) + 1

    def text(characters: str) -> None:
        if not stack[-1].children:
            stack[-1].text += characters

    def declaration(_version: str, encoding: str | None, _standalone: int) -> None:
        if encoding and encoding.lower() not in ("utf-8", "utf8"):
            raise SidecarError("it is not in UTF-8")

    def doctype(*_: object) -> None:
        raise SidecarError("it has a DOCTYPE, which XMP does not allow")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    parser.XmlDeclHandler, parser.StartDoctypeDeclHandler = declaration, doctype
    parser.StartNamespaceDeclHandler = lambda prefix, uri: declared.update({prefix or "": uri})
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise SidecarError(f"it does not parse as XML: {error}") from None
    document.children[0].parent = None
    return document.children[0]
