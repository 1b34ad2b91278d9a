"""`evaluate`, `info --check` and `recognize --explain`, with the real models."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from lxml import html
from PIL import Image

from vedute.errors import UsageError
from vedute.evaluation import Query, read_queries
from vedute.evaluation.truth import meant_by
from vedute.gallery import Gallery, Label
from vedute.gallery.gldv2 import photo_path
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()
NAME = '=Tom\'s "<b>" A|B/東京'


def write_table(path, *rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Other views of the two samples, and a photo of nothing."""
    folder = tmp_path_factory.mktemp("photos")
    for name, sample in (("palace", PALACE), ("flower", FLOWER)):
        Image.open(sample).crop((30, 15, 610, 410)).save(folder / f"{name}.jpg")
    Image.linear_gradient("L").save(folder / "grey.jpg")
    return folder


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Gallery.open(tmp_path_factory.mktemp("gallery"), create=True) as opened:
        opened.add(PALACE, Label(NAME, "Utopia", "Nowhere", number=7))
        opened.add(FLOWER, Label("Dahlia", number=12))
        return opened.store.folder


def test_queries_as_a_spreadsheet_saves_them(tmp_path):
    (tmp_path / "q.csv").write_text("My test\n\nSuite;File;Landmark;City\na;x.jpg; Old Mill ;Leeds\n;;;\n;y.jpg;;\n")
    assert read_queries(tmp_path / "q.csv") == [
        Query(tmp_path / "x.jpg", (Label("Old Mill", "Leeds"),), "a"),
        Query(tmp_path / "y.jpg"),
    ]


def test_rows_of_one_photo_and_spellings_of_one_suite_are_joined(tmp_path):
    (tmp_path / "q.csv").write_text("file,landmark,suite\nx.jpg,A,Day\ny.jpg,NA,day\nx.jpg,B,DAY.\nx.jpg,A,Day\n")
    assert read_queries(tmp_path / "q.csv") == [
        Query(tmp_path / "x.jpg", (Label("A"), Label("B")), "Day"),
        Query(tmp_path / "y.jpg", (), "Day"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,landmark\n", "lists no photo"),
        ("file,name\na.jpg,A\n", "no header"),
        ("file,landmark\n,A\n", "line 2: the cell in column 'file' is empty"),
        ("file,landmark,suite\na.jpg,A,overall\n", "line 2: 'overall'"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "q.csv").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_queries(tmp_path / "q.csv")


def test_a_label_means_a_landmark_by_name_or_alias_unless_its_place_differs(gallery):
    assert meant_by(Label("TOUR ÉIFFEL"), None, atlas=True) == ("eiffel-tower",)
    assert "eiffel-tower" not in meant_by(Label("Eiffel Tower", "Las Vegas", "United States"), None, atlas=True)
    with Gallery.open(gallery) as opened:
        assert meant_by(Label("dahlia"), opened, atlas=False) == (opened.numbered(12).id,)
        assert meant_by(Label(NAME.replace("'", "’")), opened, atlas=False) == (opened.numbered(7).id,)
        assert meant_by(Label(NAME, "Leeds", "United Kingdom"), opened, atlas=False) == ()
        assert meant_by(Label("Eiffel Tower"), opened, atlas=False) == ()


def test_scores_by_suite_and_the_report(run, gallery, photos, tmp_path):
    queries = write_table(
        tmp_path / "q.csv",
        ("file", "landmark", "suite"),
        (photos / "palace.jpg", NAME, "<i>sound"),
        (PALACE, NAME, "<i>sound"),
        (photos / "grey.jpg", "", "<i>sound"),
        (photos / "palace.jpg", "Dahlia", "mislabelled"),
        (photos / "grey.jpg", "Atlantis", "mislabelled"),
        ("gone.jpg", "Dahlia", "mislabelled"),
    )
    call = ("evaluate", queries, "--gallery", gallery, "--no-atlas")
    code, out, err = run(*call, "--format", "json", "--report", tmp_path / "r.html")
    sound, mislabelled = json.loads(out)["suites"].values()
    assert code == 1 and "gone.jpg" in err and "flatters the scores: 1 photo" in err and "1 label (Atlantis)" in err
    assert [sound[key] for key in ("answered_right", "strangers", "false_strangers", "false_none")] == [1, 2, 0, 0]
    assert [mislabelled[key] for key in ("top1", "precision", "coverage", "unreadable")] == [0, 0, 0.5, 1]

    page = html.parse(tmp_path / "r.html")
    assert page.xpath("//table[@class='scores']/thead//th/text()") == ["<i>sound", "mislabelled", "overall"]
    assert len(page.xpath("//svg")) == 3 and page.xpath("//li/text()") == ["Atlantis"]
    [mistake] = page.xpath("//h2[starts-with(., 'Wrong names')]/following-sibling::div[1]/article")
    assert mistake.xpath(".//b/text()") == ["Dahlia", NAME, "Dahlia"]
    assert len(set(mistake.xpath(".//img/@src"))) == 3
    assert all(link.startswith("data:") for link in page.xpath("//@src | //@href"))


@pytest.mark.parametrize("row", [("gone.jpg", "Dahlia"), (FLOWER, ""), (PALACE, "Eiffel Tower")])
def test_one_query_with_the_atlas_alone_makes_a_table_and_a_report(run, tmp_path, row):
    queries = write_table(tmp_path / "q.csv", ("file", "landmark"), row)
    _, out, _ = run("evaluate", queries, "--report", tmp_path / "r.html")
    top1 = next(line for line in out.splitlines() if line.startswith("Top-1"))
    assert top1.split()[1] == ("0.000" if row[0] == PALACE else "-")
    assert not {"nan", "inf"} & {
        word for text in html.parse(tmp_path / "r.html").xpath("//@*") for word in text.split()
    }


@pytest.fixture
def solution(tmp_path, photos):
    rows = [
        ("0a1", "palace", "99 7", "Public"),
        ("0b2", "flower", "12.0", "Private"),
        ("0c3", "grey", "", "Private"),
        ("0d4", "grey", "5", "Private"),  # not in the gallery
        ("1e5", "palace", "", "Ignored"),
    ]
    for id, name, *_ in rows:
        photo_path(tmp_path / "test", id).parent.mkdir(parents=True)
        shutil.copyfile(photos / f"{name}.jpg", photo_path(tmp_path / "test", id))
    return write_table(tmp_path / "solution.csv", ("id", "landmarks", "Usage"), *((r[0], *r[2:]) for r in rows))


def test_a_google_landmarks_solution_gives_scores_and_a_submission(run, gallery, solution, tmp_path):
    code, out, _ = run("evaluate", solution, "--gallery", gallery, "--submission", tmp_path / "s.csv", "--format=json")
    scores = json.loads(out)
    assert code == 0 and {suite: found["gap"] for suite, found in scores["suites"].items()} == {
        "Private": 1 / 2,
        "Public": 1,
    }
    assert scores["overall"]["queries"] == 4
    header, *rows = csv.reader((tmp_path / "s.csv").read_text().splitlines())
    answers = {id: text.split(" ") for id, text in rows}
    assert header == ["id", "landmarks"] and list(answers) == ["0a1", "0b2", "0c3", "0d4", "1e5"]
    assert [answers[id][0] for id in ("0a1", "0b2", "1e5")] == ["7", "12", "7"]
    assert 0.5 < float(answers["0a1"][1]) <= 1


def test_from_a_training_set_to_a_submission_that_scores_as_printed(run, data, tmp_path):
    def lay_out(part, query):
        photo_path(tmp_path / part, query.photo.stem).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(query.photo, photo_path(tmp_path / part, query.photo.stem))
        return query.photo.stem

    references, queries = (read_queries(data / f"landmarks/{name}.csv") for name in ("references-45", "queries"))
    classes = list(dict.fromkeys(query.labels for query in references))[:4]
    train = [
        (number, " ".join(lay_out("train", query) for query in [r for r in references if r.labels == labels][:2]))
        for number, labels in enumerate(classes[:3])
    ]
    truth = {
        lay_out("test", query): str(number) if labels else ""
        for number, labels in enumerate([*classes, ()])
        for query in [query for query in queries if query.labels == labels][:2]
    }
    assert (
        run("add", tmp_path / "g", write_table(tmp_path / "train_clean.csv", ("landmark_id", "images"), *train))[0] == 0
    )
    solution = write_table(
        tmp_path / "a.csv", ("id", "landmarks", "Usage"), *((*row, "Public") for row in truth.items())
    )
    out = run("evaluate", solution, "--gallery", tmp_path / "g", "--submission", tmp_path / "s.csv", "--format=json")[1]
    rows = [(id, *text.split()) for id, text in csv.reader((tmp_path / "s.csv").read_text().splitlines()[1:]) if text]
    right = [label == truth[id] for id, label, _ in sorted(rows, key=lambda row: (-float(row[2]), row[0]))]
    gap = sum(sum(right[:rank]) / rank for rank, hit in enumerate(right, 1) if hit) / 8
    assert json.loads(out)["overall"]["gap"] == pytest.approx(gap) and 0.5 <= gap <= 6 / 8


def test_wrong_calls_with_a_solution_change_nothing(run, gallery, solution, tmp_path):
    before = solution.read_bytes()
    retrieval = write_table(tmp_path / "odd.csv", ("id", "landmarks"), ("0a1", "None"))
    mangled = write_table(tmp_path / "excel.csv", ("id", "landmarks"), ("1.23457E+15", "7"))
    queries = write_table(tmp_path / "q.csv", ("file", "landmark"), ("a.jpg", "A"))
    for arguments, cause in [
        ((solution,), "--gallery"),
        ((solution, "--gallery", gallery, "--submission", solution), "would replace the solution"),
        ((solution, "--gallery", gallery, "--photos", gallery), "give their folder"),
        ((retrieval, "--gallery", gallery), "line 2: 'landmarks' must be"),
        ((mangled, "--gallery", gallery), "line 2: '1.23457E+15' is no photo's id"),
        ((queries, "--submission", tmp_path / "s.csv"), "go with a Google Landmarks"),
        ((queries, "--report", queries), ".html"),
    ]:
        code, _, err = run("evaluate", *arguments)
        assert code == 2 and cause in err
    assert solution.read_bytes() == before


def test_explain_draws_each_gallery_answer_within_its_folder(run, gallery, photos, tmp_path):
    (tmp_path / "other").mkdir()
    namesake = shutil.copy(photos / "palace.jpg", tmp_path / "other")
    asked = (photos / "palace.jpg", namesake, photos / "grey.jpg")
    assert run("recognize", *asked, "--gallery", gallery, "--no-atlas", "--explain", tmp_path / "why")[0] == 0
    drawn = list((tmp_path / "why").iterdir())
    assert [(path.name[:7], Image.open(path).format) for path in drawn] == [("palace-", "JPEG")] * 2


def test_check_finds_a_wrong_label_and_a_landmark_under_two_names(run, data, tmp_path):
    references = read_queries(data / "landmarks/references-45.csv")
    first, second, third = (
        [query.photo for query in references if query.labels == labels]
        for labels in list(dict.fromkeys(query.labels for query in references))[:3]
    )
    with Gallery.open(tmp_path / "g", create=True) as opened:
        for name, chosen in {"A": first[:5], "B": [*second[:5], first[5]], "C": third[:4], "D": third[4:8]}.items():
            opened.add(chosen, name)
    found = json.loads(run("info", tmp_path / "g", "--check", "--format", "json")[1])
    assert [(Path(m["photo"]).name, m["landmark"], m["looks_like"]) for m in found["mislabelled"]] == [
        (first[5].name, "b", "a")
    ]
    assert [pair["landmarks"] for pair in found["same"]] == [["c", "d"]]
    assert first[5].name in run("info", tmp_path / "g", "--check")[1]


def test_check_of_a_gallery_with_nothing_to_find(run, gallery, tmp_path):
    Gallery.open(tmp_path / "empty", create=True).close()
    for folder in (gallery, tmp_path / "empty"):
        code, out, _ = run("info", folder, "--check")
        assert code == 0 and out.count(": none") == 2
