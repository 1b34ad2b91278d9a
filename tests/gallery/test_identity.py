"""When two labels are one landmark, and when a gallery's landmark is the atlas's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedute import Recognizer
from vedute.atlas import load_atlas
from vedute.errors import UsageError
from vedute.gallery import Label
from vedute.gallery.identity import completed, elsewhere
from vedute.samples import sample_photos


@pytest.mark.parametrize(
    ("first", "second", "landmarks"),
    [
        (Label("Café Sperl"), Label("cafe_sperl"), 1),
        (Label("Old Mill", "Leeds"), Label("Old Mill"), 1),
        (Label("Old Mill", country="UK"), Label("Old Mill", country="United Kingdom"), 1),
        (Label("Old Mill", lat=50, lon=1), Label("Old Mill", lat=50.001, lon=1), 1),
        (Label("Eiffel Tower", "Paris"), Label("Tour Eiffel", "Paris"), 1),
        (Label("Old Mill", "Leeds"), Label("Old Mill", "York"), 2),
        (Label("Old Mill", lat=50, lon=1), Label("Old Mill", lat=51, lon=1), 2),
        (Label("Hall 1.2"), Label("Hall 12"), 2),
        (Label("Chùa Bà"), Label("Chùa Bá"), 2),
        (Label("Eiffel Tower", "Paris", "France"), Label("Eiffel Tower", "Paris", "United States"), 2),
    ],
    ids=str,
)
def test_two_labels(empty, photos, first, second, landmarks):
    assert empty.add(photos[0], first).added == empty.add(photos[1], second).added == 1
    assert empty.info().landmarks == len(empty.landmarks()) == landmarks


def test_a_twin_takes_the_atlas_facts_and_is_one_candidate(empty):
    palace = sample_photos()[0]
    known = load_atlas().get("summer-palace-beijing")
    empty.add(palace, landmark="summer palace")
    ((twin, _),) = empty.landmarks()
    assert (twin.id, twin.city, twin.country, twin.position) == (known.id, "Beijing", "China", known.position)
    found = [candidate.id for candidate in Recognizer(empty, top=10).recognize(palace).candidates]
    assert found[0] == known.id and found.count(known.id) == 1


@pytest.mark.parametrize(
    ("label", "sample"), [(Label("Summer Palace", "Saint Petersburg"), 0), (Label("Summer Palace"), 1)], ids=str
)
def test_a_namesake_in_another_place_or_of_other_looks_stays_apart(empty, tmp_path, label, sample):
    empty.add(sample_photos()[sample], label)
    empty.add(empty.remove(landmark=label.name).trash)
    ((own, _),) = empty.landmarks()
    assert load_atlas().get(own.id) is None and (own.city, own.position) == (label.city, None)


def test_a_position_joins_what_its_looks_kept_apart(empty):
    empty.add(flower := sample_photos()[1], "Summer Palace")
    assert empty.add(flower, Label("Summer Palace", lat=40, lon=116.27)).known == 1
    assert [known.id for known, _ in empty.landmarks()] == ["summer-palace-beijing"]


def test_a_name_that_two_share_asks_for_the_id(empty, photos):
    empty.add(photos[0], Label("Old Mill", "Leeds"))
    empty.add(photos[1], Label("Old Mill", "York"))
    cause = "give the id old-mill (Leeds) or old-mill-york (York)"
    assert cause in empty.add(photos[2], "Old Mill").errors[0][1]
    with pytest.raises(UsageError, match="several landmarks"):
        empty.remove(landmark="Old Mill")
    assert empty.add(photos[2], "old-mill-york").added == 1
    assert empty.remove(landmark="old-mill-york").photos == 2


LABELS = st.builds(
    Label, st.sampled_from(["Mill", "mill"]), st.sampled_from([None, "A", "B"]), st.sampled_from([None, "Peru", "Mali"])
)


@given(st.lists(LABELS, unique=True, max_size=4))
def test_completing_labels_loses_no_fact_and_joins_no_two_places(labels):
    try:
        wholes = completed(labels)
    except UsageError as error:
        assert "could be" in str(error)
        return
    for label, whole in wholes.items():
        assert label.city in (None, whole.city) and label.country in (None, whole.country)
        assert not any(elsewhere(label, other) for other in wholes if wholes[other] == whole)
