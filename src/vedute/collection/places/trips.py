"""Trips: runs of days with photos away from home."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from vedute.atlas import distance
from vedute.collection.places.grouping import City, Place

PAUSE = timedelta(days=4)  # from one day with photos to the next of the same trip, at most
# A city is home for as long as it has photos in HOME_MONTHS different months within HOME_SPAN months either way.
HOME_MONTHS, HOME_SPAN = 5, 6
HOME_RADIUS = 40  # km from home within which an outing is no trip
Visit = tuple[datetime, int, Place]  # with the photo's id


@dataclass(frozen=True)
class Stop:
    """A trip's time in one city. `places` are those that it saw there."""

    city: City
    first: date
    last: date
    photos: int
    places: Sequence[Place]


@dataclass(frozen=True)
class Trip:
    """`stops` are in order of arrival, each city once."""

    stops: Sequence[Stop]

    @property
    def first(self) -> date:
        return self.stops[0].first

    @property
    def last(self) -> date:
        return max(stop.last for stop in self.stops)

    @property
    def title(self) -> str:
        """Its cities if they are few, or else its countries; those with the most photos first."""
        cities = [stop.city.name for stop in sorted(self.stops, key=lambda stop: -stop.photos) if stop.city.name]
        countries: Counter[str] = Counter()
        for stop in self.stops:
            countries.update({stop.city.country: stop.photos} if stop.city.country else {})
        names = cities if 0 < len(cities) <= 2 or not countries else [name for name, _ in countries.most_common()]
        names = [*names[:2], f"{len(names) - 2} more"] if len(names) > 3 else names
        return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:]))) or self.stops[0].places[0].name


def find_trips(places: Iterable[Place]) -> list[Trip]:
    """In order of time. Photos without a date are in none."""
    visits = [(photo.taken, photo.id, place) for place in places for photo in place.photos if photo.taken]
    visits.sort(key=lambda visit: visit[:2])
    at_home = _at_home({(_month(taken), place.city) for taken, _, place in visits})
    runs: list[list[Visit]] = []
    for visit in visits:
        if (_month(visit[0]), visit[2].city) not in at_home:
            if not runs or visit[0].date() - runs[-1][-1][0].date() > PAUSE:
                runs.append([])
            runs[-1].append(visit)
    return [Trip(_stops(run)) for run in runs]


def _month(taken: datetime) -> int:
    return 12 * taken.year + taken.month


def _at_home(stays: set[tuple[int, City]]) -> set[tuple[int, City]]:
    """Those of the months and cities with photos that are at or near the home of that time."""
    months = defaultdict(list)
    for month, city in sorted(stays, key=lambda stay: stay[0]):
        months[city].append(month)
    homes = {
        (month, city)
        for month, city in stays
        if bisect_right(months[city], month + HOME_SPAN) - bisect_left(months[city], month - HOME_SPAN) >= HOME_MONTHS
    }
    around = defaultdict(set)
    for month, position in {(month, city.position) for month, city in homes if city.position}:
        for near in range(month - 1, month + 2):
            around[near].add(position)
    return homes | {
        (month, city)
        for month, city in stays - homes
        if city.position and around[month] and distance([*around[month]], city.position).min() <= HOME_RADIUS
    }


def _stops(run: list[Visit]) -> list[Stop]:
    by_city = defaultdict(list)
    for visit in run:
        by_city[visit[2].city].append(visit)
    return [
        Stop(
            city,
            visits[0][0].date(),
            visits[-1][0].date(),
            len({photo for _, photo, _ in visits}),
            list(dict.fromkeys(place for _, _, place in visits)),
        )
        for city, visits in by_city.items()
    ]
