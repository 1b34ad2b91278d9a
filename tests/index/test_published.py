import numpy as np
import pytest

from vedute.errors import UsageError
from vedute.index import BagOfIndexes
from vedute.index.hashing import gaussian, itq
from vedute.index.published import probes_by_table


def poster(vectors, query, planes, offsets, form):
    """The poster's steps, word for word, with its settings for SIFT1M. Returns the bag and the ranking."""
    L, delta, neighbours, gap, epsilon = 50, 8, 3, 68, 500

    def bucket(vector, table):
        return tuple(planes[table] @ vector > offsets[table])

    tables = [{} for _ in range(L)]
    for index, vector in enumerate(vectors):
        for table in range(L):
            tables[table].setdefault(bucket(vector, table), []).append(index)

    bag = [0.0] * len(vectors)
    for table in range(L):
        if table >= L / 2 and table % (L // 4) == 0:
            gap = {68: 37, 37: 8, 8: 1}[gap]
        own = bucket(query, table)
        every = [tuple(bool(number >> bit & 1) for bit in range(delta)) for number in range(2**delta)]
        flipped = {other: [bit for bit in range(delta) if other[bit] != own[bit]] for other in every}
        every.sort(key=lambda other: (len(flipped[other]), flipped[other]))
        for other in every[: {"lsh": 1, "multi-probe": None, "adaptive": gap}[form]]:
            hamming = len(flipped[other])
            for index in tables[table].get(other, []):
                bag[index] += 1 / 2**hamming if hamming <= neighbours else 0
    best = sorted(range(len(vectors)), key=lambda index: -bag[index])[:epsilon]
    return bag, sorted(best, key=lambda index: (np.linalg.norm(vectors[index] - query), index))


@pytest.mark.parametrize(
    ("form", "projection"), [("lsh", gaussian), ("multi-probe", gaussian), ("adaptive", gaussian), ("adaptive", itq)]
)
def test_scores_and_ranking_equal_a_literal_transcription(form, projection, blobs):
    vectors, query = blobs(700, 24).astype(float), blobs(1, 24, seed=1)[0].astype(float)
    index = BagOfIndexes.published(vectors, form=form, projection=projection)
    bag, ranking = poster(vectors, query, index.planes, index.offsets, form)
    assert index.scores(query).tolist() == bag
    assert index.search(query, 500)[1][0].tolist() == ranking


def test_the_sublinear_reduction_for_the_posters_hundred_tables():
    assert probes_by_table("adaptive", 100, 8, 3, 68).tolist() == [68] * 50 + [37] * 25 + [8] * 25


def test_a_learned_projection_beats_random_planes_on_sift(sift, recall):
    vectors, queries = sift[:3000], sift[-100:]
    random, learned = (
        recall(
            BagOfIndexes.published(vectors, tables=10, shortlist=50, projection=way).search(queries), queries, vectors
        )
        for way in (gaussian, itq)
    )
    assert learned > random + 0.1


@pytest.mark.parametrize("projection", [gaussian, itq])
def test_few_vectors_and_none(projection):
    index = BagOfIndexes.published([[1, 0], [0, 2]], "cosine", projection=projection)
    assert np.array_equal(index.search([0, 5], k=3), [[[0, 1]], [[1, 0]]])
    assert BagOfIndexes.published(np.empty((0, 2)), projection=projection).search([0, 5])[1].shape == (1, 0)


@pytest.mark.parametrize(
    "wrong", [{"form": "best"}, {"bits": 256}, {"tables": 0}, {"projection": lambda *_: ([1], [1])}]
)
def test_bad_settings_are_refused_by_name(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        BagOfIndexes.published(np.eye(3), **wrong)
