"""Grouping, trips and the files, on made-up records."""

import csv
import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.collection.places_records import COLOSSEUM, EIFFEL, LEEDS, MONTMARTRE, NAME, TRASTEVERE, photo
from vedute.atlas import Landmark, distance
from vedute.collection.places import group_photos, leave_out, write_csv, write_geojson
from vedute.collection.places.towns import NEAR, load_towns
from vedute.collection.places.trips import find_trips
from vedute.errors import UsageError


def listed(*photos, **options):
    return [(p.city.country, p.city.name, p.name, len(p.photos)) for p in group_photos(photos, **options)]


@pytest.mark.parametrize(
    ("position", "country", "name"),
    [
        (MONTMARTRE, "France", "near Paris"),  # not one of its districts
        ((41.87, 12.64), "Italy", "near Rome"),  # outside the city, but nearest to a district
        ((40.7580, -73.9855), "United States", "near New York City"),
        ((35.6595, 139.7005), "Japan", "near Tokyo"),
        ((-22.9711, -43.1822), "Brazil", "near Rio de Janeiro"),
        ((-33.8908, 151.2743), "Australia", "near Sydney"),
        ((48.5720, 7.8150), "Germany", "near Kehl"),  # over the river from Strasbourg, which is far larger
        ((45.4300, 12.3400), "Italy", "near Venice"),  # on the water
        ((-16.60, -179.95), "Fiji", "near Labasa"),  # across the date line
        ((-25.0, 126.0), "Australia", "far from any town"),
        ((30.0, -40.0), None, "far from any town"),
    ],
)
def test_a_photo_without_a_landmark_counts_toward_its_town(position, country, name):
    [place] = group_photos([photo(at=position)])
    assert (place.city.country, place.name) == (country, name)


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=30))
def test_any_position_gives_a_town_nearby_or_none(positions):
    places, towns = group_photos(photo(at=position) for position in positions), load_towns().positions
    assert sum(len(place.photos) for place in places) == len(positions)
    for place in places:
        if place.position:
            assert (towns == place.position).all(axis=1).any()
            assert (
                distance([found.position for found in place.photos], place.position).max() <= NEAR + 35
            )  # the largest city's radius
        else:
            assert distance(place.photos[0].position, towns).min() > NEAR


def test_landmarks_and_other_photos_meet_in_one_city():
    photos = [photo(EIFFEL), photo(EIFFEL, at=MONTMARTRE), photo(at=MONTMARTRE), photo()]
    tower, near = group_photos(photos)
    assert (tower.name, len(tower.photos), tower.position) == ("Eiffel Tower", 2, EIFFEL.position)
    assert (near.name, len(near.photos), near.city) == ("near Paris", 1, tower.city)
    assert listed(*photos, use_gps=False) == [("France", "Paris", "Eiffel Tower", 2)]


def test_copies_count_once_and_a_photo_of_two_landmarks_for_both():
    both = photo(EIFFEL, COLOSSEUM)
    assert listed(both, replace(both, sightings=(), position=LEEDS)) == [
        ("Italy", "Rome", "Colosseum", 1),
        ("France", "Paris", "Eiffel Tower", 1),
    ]


@pytest.mark.parametrize(
    ("facts", "at", "expected"),
    [
        ({}, None, (None, None)),
        ({}, LEEDS, ("United Kingdom", "Leeds")),
        ({"city": "Roma", "country": "IT"}, TRASTEVERE, ("Italy", "Rome")),
        ({"city": "Paris"}, None, ("France", "Paris")),
        ({"city": "Paris", "lat": 33.66, "lon": -95.55}, None, ("United States", "Paris")),
        ({"lat": 41.89, "lon": 12.47}, LEEDS, ("Italy", "Rome")),
        ({"country": "Italy"}, LEEDS, ("Italy", None)),
        ({"city": "Utopia Minor", "country": "Nowhere"}, None, ("Nowhere", "Utopia Minor")),
    ],
)
def test_a_gallerys_landmark_is_placed_by_what_is_known_and_never_at_the_camera(facts, at, expected):
    [place] = group_photos([photo(Landmark("mill", "Old Mill", **facts), at=at)])
    assert (place.city.country, place.city.name) == expected
    assert place.position is None or place.position != at


def test_what_is_left_out_takes_its_photos_along_and_a_misspelt_name_is_refused():
    places = group_photos([photo(EIFFEL), photo(at=MONTMARTRE), photo(EIFFEL, COLOSSEUM), photo(COLOSSEUM)])

    def without(*names):
        return {place.name: len(place.photos) for place in leave_out(places, names)}

    assert without("tour eiffel") == {"near Paris": 1, "Colosseum": 1}
    assert without("PARIS") == without("France") == {"Colosseum": 1}
    assert without("near Paris", "Rome") == {"Eiffel Tower": 1}
    with pytest.raises(UsageError, match="'Pariss'"):
        without("Pariss")


def trips(*photos):
    return [(t.title, str(t.first), str(t.last)) for t in find_trips(group_photos(photos))]


def test_a_trip_lasts_until_a_pause():
    assert trips(
        photo(EIFFEL, on="2019-12-30"),
        photo(at=MONTMARTRE, on="2019-12-31"),
        photo(COLOSSEUM, on="2020-01-04"),
        photo(at=TRASTEVERE, on="2020-01-09"),
        photo(EIFFEL),
    ) == [("Paris and Rome", "2019-12-30", "2020-01-04"), ("Rome", "2020-01-09", "2020-01-09")]


def test_home_is_no_trip_and_moves_with_the_family():
    def living(at, year):
        return [photo(at=at, on=str(date(year, 1, 1) + timedelta(days))) for days in range(0, 360, 20)]

    bradford = photo(at=(53.795, -1.759), on="2010-06-01")
    visits = [photo(COLOSSEUM, on="2010-05-03"), photo(COLOSSEUM, on="2014-05-03"), photo(at=LEEDS, on="2014-08-01")]
    assert trips(*living(LEEDS, 2010), *living(TRASTEVERE, 2014), bradford, *visits) == [
        ("Rome", "2010-05-03", "2010-05-03"),
        ("Leeds", "2014-08-01", "2014-08-01"),
    ]


@pytest.fixture
def places():
    odd = Landmark("odd", NAME, city="+Town", country="@Land")
    paris = [photo(EIFFEL, on="2019-05-01"), photo(EIFFEL, on="2021-06-02"), photo(EIFFEL)]
    return group_photos([*paris, photo(at=MONTMARTRE), photo(at=MONTMARTRE), photo(odd)])


def test_geojson_has_longitude_first_and_only_the_towns_position(places, tmp_path):
    write_geojson(places, tmp_path / "a.geojson")
    tower, near, odd = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert tower == {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": [EIFFEL.lon, EIFFEL.lat]},
        "properties": {"kind": "landmark", "id": "eiffel-tower", "name": "Eiffel Tower", "city": "Paris"}
        | {"country": "France", "photos": 3, "first": "2019-05-01", "last": "2021-06-02"},
    }
    np.testing.assert_allclose(near["geometry"]["coordinates"], [2.35, 48.855], atol=0.005)
    assert (odd["geometry"], odd["properties"]["name"]) == (None, NAME)


def test_a_spreadsheet_runs_nothing_in_the_csv(places, tmp_path):
    write_csv(places, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        tower, near, odd = csv.DictReader(file)
    assert (float(tower["lat"]), float(tower["lon"]), tower["photos"]) == (*EIFFEL.position, "3")
    assert (near["kind"], near["name"], near["id"]) == ("town", "near Paris", "")
    assert [odd[column] for column in ("name", "city", "country", "lat")] == [f"'{NAME}", "'+Town", "'@Land", ""]
