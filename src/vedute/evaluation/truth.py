"""Which known landmarks a label means."""

from dataclasses import replace

from vedute.atlas import Landmark, fold, load_atlas
from vedute.gallery import Gallery, Label, landmarks
from vedute.gallery.identity import contradicts, same_place


def meant_by(label: Label, gallery: Gallery | None, atlas: bool) -> tuple[str, ...]:
    """The ids of the landmarks that have the label's name or alias and may lie in its place, the likeliest first."""
    in_atlas = _placed(label, load_atlas().named(label.name))
    own: list[Landmark] = []
    if gallery is not None:
        own = _placed(label, list(landmarks.named(gallery.store, label.name).values()))
        own = own or _placed(label, _by_id(gallery, fold(label.name).replace(" ", "-")))
        # Without the atlas, its names still say what the gallery's twins are called.
        own = own or [twin for known in in_atlas for twin in _by_id(gallery, known.id)]
    return tuple(dict.fromkeys(known.id for known in own + (in_atlas if atlas else [])))


def _placed(label: Label, namesakes: list[Landmark]) -> list[Landmark]:
    in_town = [known for known in namesakes if same_place(replace(label, country=None), known)]
    # The atlas names one town of several nearby, so only a country or coordinates rule its rows out.
    possible = [
        known for known in namesakes if not contradicts(replace(label, city=None) if known.fame else label, known)
    ]
    # The town overrules the country only in the atlas, whose landmarks may lie on a border or in a territory.
    placed = [known for known in in_town if known.fame or known in possible]
    return sorted(placed or possible, key=lambda known: -known.fame)


def _by_id(gallery: Gallery, id: str) -> list[Landmark]:
    return [reference.landmark for reference in gallery.references_of(id)[:1]]
