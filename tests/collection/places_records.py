"""Made-up photos for the tests of `places`."""

from datetime import datetime
from itertools import count

from vedute.atlas import load_atlas
from vedute.collection.catalog import Entry
from vedute.collection.listing import File
from vedute.recognition.results import Guess

EIFFEL, COLOSSEUM = (load_atlas().get(id) for id in ("eiffel-tower", "colosseum"))
MONTMARTRE, TRASTEVERE, LEEDS = (48.88671, 2.34313), (41.88947, 12.46981), (53.80213, -1.55327)
NAME = '=Tom\'s "<b>" A|B/東京 </script><img src=x onerror=alert(1)>'
_ids = count(1)


def photo(*landmarks, at=None, on=None, path="private/IMG_1.jpg"):
    sightings = tuple(Guess(landmark, 0.99, "atlas").candidate((1, 1)) for landmark in landmarks)
    return Entry(File(str(path), b"", "", (), ""), next(_ids), at, on and datetime.fromisoformat(on), sightings)
