"""A user's own photos: a catalog of them, tags in their sidecars, search, and a map."""

from vedute.collection.catalog import Catalog, Entry, Scan
from vedute.collection.criteria import Criteria
from vedute.collection.search import Hit, search_folder, search_gallery
from vedute.collection.sidecars import Change
from vedute.collection.tagging import tag_photos, untag_photos

__all__ = [
    "Catalog",
    "Change",
    "Criteria",
    "Entry",
    "Hit",
    "Scan",
    "search_folder",
    "search_gallery",
    "tag_photos",
    "untag_photos",
]
