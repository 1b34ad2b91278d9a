import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from vedute.samples import sample_photos

REPOSITORY = Path(__file__).parents[2]


def run(*arguments, python=("-m", "vedute"), **options):
    return subprocess.run([sys.executable, *python, *map(str, arguments)], capture_output=True, text=True, **options)


@pytest.fixture
def folder(tmp_path):
    for photo, name in zip(sample_photos(), ("=palace.jpg", "flower.JPG"), strict=True):
        shutil.copy(photo, tmp_path / name)
    (tmp_path / "broken.jpg").write_text("no photo")
    return tmp_path


def test_json_lines_have_the_documented_shape_and_an_unreadable_photo_exits_1(folder):
    done = run("recognize", folder, "--format", "jsonl")
    palace, broken, flower = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1 and "broken.jpg" in done.stderr
    assert list(palace) == ["photo", "error", "landmarks", "candidates"]
    assert " ".join(palace["landmarks"][0]) == "id name aliases city country lat lon confidence box source evidence"
    assert palace["landmarks"] == palace["candidates"][:1]
    assert broken["error"] and broken["landmarks"] == []
    assert (flower["error"], flower["landmarks"], len(flower["candidates"])) == (None, [], 5)


def test_csv_has_a_row_a_photo_and_no_formula(folder):
    done = run("recognize", "=palace.jpg", "flower.JPG", "--format", "CSV", cwd=folder)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert done.returncode == 0
    assert [(row["photo"], row["name"]) for row in rows] == [("'=palace.jpg", "Summer Palace"), ("flower.JPG", "")]


@pytest.mark.parametrize("option", [["--no-atlas"], ["--min-confidence", "90"], ["--gallery", "nowhere"]])
def test_a_wrong_call_exits_2_with_one_line(folder, option):
    done = run("recognize", folder, *option)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def test_the_demo_prints_what_comes_out_and_opens_no_socket():
    assert run("demo").returncode == 0  # fetches the model, if no test has
    script = "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event));"
    done = run("demo", python=["-c", f"{script} from vedute.cli import main; main()"])
    assert done.returncode == 0, done.stderr
    assert "Summer Palace" in done.stdout.splitlines()[1] and "no known landmark" in done.stdout.splitlines()[2]
    assert "CC BY" in done.stdout


def test_help_imports_no_heavy_library():
    imported = {
        line.split("|")[-1].strip()
        for line in run("--help", python=["-Ximporttime", "-m", "vedute"]).stderr.splitlines()
    }
    assert "typer" in imported
    assert not imported & {"numpy", "PIL", "onnxruntime", "numba"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_installed_outside_the_checkout(source, folder, program):
    target = folder / "site"
    if source == "git":
        if subprocess.run([program("git"), "rev-parse", "HEAD"], cwd=REPOSITORY, capture_output=True).returncode:
            pytest.skip("this is no git checkout")
        package = f"git+{REPOSITORY.as_uri()}"
    else:
        run("--wheel", "--outdir", folder, REPOSITORY, python=["-m", "build"], check=True)
        [package] = folder.glob("*.whl")
    run("install", "--no-deps", "--target", target, package, python=["-m", "pip"], check=True)
    script = "import vedute.cli; print(vedute.cli.__file__); vedute.cli.main()"
    done = run(
        "recognize", "=palace.jpg", python=["-c", script], cwd=folder, env=os.environ | {"PYTHONPATH": str(target)}
    )
    assert done.stdout.startswith(str(target)) and "Summer Palace" in done.stdout, done.stderr
