import io
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedute.errors import UsageError
from vedute.tables import TableWriter, has_columns, read_table

ROWS = [{"file": "a.jpg", "landmark": "Café Sperl", "city": "Wien"}, {"file": "b.jpg", "landmark": "Gate, North"}]


def read(folder, content):
    (path := Path(folder, "labels.csv")).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_table(path, ("file", "landmark"), ("city",)))


@pytest.mark.parametrize(
    "text",
    [
        'file,landmark,city\na.jpg,Café Sperl,Wien\nb.jpg,"Gate, North",\n',
        '\ufefffile,landmark,city\r\na.jpg,Café Sperl,Wien\r\nb.jpg,"Gate, North"',
        "sep=;\nFile;LANDMARK;City\ra.jpg;Café Sperl;Wien\rb.jpg;Gate, North;\r",
        "city\tnote\tlandmark\tfile\nWien\tx\tCafé Sperl\ta.jpg\n\t\tGate, North\tb.jpg\n",
        'My trip,,\n\n file , landmark , city \n,,\n a.jpg , Café Sperl , Wien \n\nb.jpg, "Gate, North",,,\nTotal,,\n',
        'file,landmark,city\na.jpg,Café Sperl,Wien\nfile,landmark,city\nb.jpg,"Gate, North",\n',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text):
    assert [row.cells for row in read(tmp_path, text)] == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header with the columns 'file' and 'landmark'"),
        ("photo,name\na.jpg,Gate\n", "no header"),
        ("file,landmark,File\n", "two columns are named 'file'"),
        ("Title\nfile,landmark\na.jpg,Gate\nb.jpg,Gate, North\n", "line 4: more cells than columns"),
        ('file,landmark\na.jpg,"Gate\nb.jpg,Tower\n', "line 2: not well-formed"),
        ("file,landmark\na.jpg,Café\n".encode("cp1252"), "not UTF-8"),
        ("file,landmark\na.jpg,Café\n".encode("utf-16"), "not UTF-8"),
        pytest.param("file,landmark\na.jpg," + "x" * (2 << 20), "line 2", id="huge cell"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, content)


def test_paths_typed_on_windows_or_named_on_a_mac_are_found(tmp_path):
    (tmp_path / "refs").mkdir()
    (photo := tmp_path / "refs" / unicodedata.normalize("NFD", "é.jpg")).touch()
    (row,) = read(tmp_path, "file,landmark\nrefs\\é.jpg,Gate\n")
    assert row.file("file").samefile(photo)


def test_only_a_table_has_columns(tmp_path):
    read(tmp_path, "file,landmark\n")
    (tmp_path / "noise.csv").write_bytes(bytes(range(256)) * 10)
    found = [has_columns(tmp_path / name, ["file"]) for name in ("labels.csv", "noise.csv", "missing.csv", ".")]
    assert found == [True, False, False, False]


def test_a_column_may_be_named_in_words(tmp_path):
    (tmp_path / "train.csv").write_text("ID,Landmark ID\nabc,12.0\n")
    assert [row.whole_number("landmark_id") for row in read_table(tmp_path / "train.csv", ["landmark_id"])] == [12]


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    TableWriter(file := io.StringIO(), ["=1+1", "@x", "-2", "Gate"]).write([-2.5, None, 0, "+"])
    assert file.getvalue().splitlines() == ["'=1+1,'@x,'-2,Gate", "-2.5,,0,'+"]


@given(st.lists(st.text("ab é,;\"'=-@\n|").map(str.strip).filter(bool), max_size=5))
def test_what_is_written_reads_back(names):
    table = TableWriter(file := io.StringIO(newline=""), ["file", "landmark"])
    for name in names:
        table.write(["a.jpg", name])
    with tempfile.TemporaryDirectory() as folder:
        assert [row.cells["landmark"] for row in read(folder, file.getvalue())] == names
