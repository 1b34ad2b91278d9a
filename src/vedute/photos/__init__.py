"""Files to pixels: one reader, one folder walker, and the small pictures that stores keep."""

from vedute.photos.jpeg import MAX_PIXELS
from vedute.photos.keywords import embedded_keywords
from vedute.photos.metadata import takeout_names, xmp_names
from vedute.photos.pictures import PICTURE_MIME, PICTURE_SUFFIX, to_picture
from vedute.photos.reading import Photo, Source, read_photo, read_place_and_time
from vedute.photos.walking import PHOTO_SUFFIXES, RAW_SUFFIXES, STORE_FILE, walk

__all__ = [
    "MAX_PIXELS",
    "PHOTO_SUFFIXES",
    "PICTURE_MIME",
    "PICTURE_SUFFIX",
    "RAW_SUFFIXES",
    "STORE_FILE",
    "Photo",
    "Source",
    "embedded_keywords",
    "read_photo",
    "read_place_and_time",
    "takeout_names",
    "to_picture",
    "walk",
    "xmp_names",
]
