"""What a user has taught Vedute, and its storage."""

from vedute.gallery.adding import AddReport
from vedute.gallery.gallery import Gallery, Info
from vedute.gallery.labels import Label
from vedute.gallery.landmarks import Reference
from vedute.gallery.removing import Removal

__all__ = ["AddReport", "Gallery", "Info", "Label", "Reference", "Removal"]
