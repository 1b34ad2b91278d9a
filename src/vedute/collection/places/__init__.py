"""Where a collection's photos were taken: a page to share, GeoJSON and CSV.

None of them holds a photo's own position or path: a place lies where its landmark or town does.
"""

from vedute.collection.places.grouping import City, Place, group_photos, leave_out
from vedute.collection.places.page import write_map
from vedute.collection.places.records import write_csv, write_geojson

__all__ = ["City", "Place", "group_photos", "leave_out", "write_csv", "write_geojson", "write_map"]
