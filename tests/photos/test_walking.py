import os

import pytest

from vedute.errors import PhotoError
from vedute.photos import STORE_FILE, read_photo, walk


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(root, *paths):
    return [str(path.relative_to(root)) for path in walk(paths or [root])]


def test_photos_come_in_order_and_clutter_is_passed_over(tmp_path):
    photos = ["a/[red]e\u0301.HEIC", "a/z/1.NEF", "b.JPG", os.fsdecode(b"c\xff.png")]
    clutter = ["@eaDir/b.jpg", "._b.JPG", ".thumbnails/1.png", "#recycle/1.jpg", "$RECYCLE.BIN/1.jpg", "b.JPG.xmp"]
    make(tmp_path, *clutter, *reversed(photos), "b.mov", "jpg", f"store/{STORE_FILE}", "store/trash/1.webp")
    assert names(tmp_path) == photos


def test_what_is_given_is_never_passed_over(tmp_path):
    make(tmp_path, ".hidden/1.jpg", "notes.txt")
    given = [tmp_path / name for name in ("notes.txt", "gone", ".hidden")]
    assert names(tmp_path, *given) == ["notes.txt", "gone", ".hidden/1.jpg"]


def test_links_are_followed_to_each_folder_once(tmp_path):
    make(tmp_path, "outside/1.jpg", "root/a/2.jpg")
    root = tmp_path / "root"
    links = {"a/up": "..", "b": "../outside", "c": "../outside", "d.jpg": "a/2.jpg", "e.jpg": "gone", "f.jpg": "f.jpg"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert names(root) == ["a/2.jpg", "b/1.jpg", "d.jpg", "e.jpg", "f.jpg"]


def test_unreadable_folder_is_reported(tmp_path, monkeypatch):
    make(tmp_path, "locked/1.jpg", "z.jpg")
    scandir = os.scandir

    def refusing(path):  # Permission bits do not stop root.
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert names(tmp_path) == ["locked", "z.jpg"]
    with pytest.raises(PhotoError, match="permission denied"):
        read_photo(tmp_path / "locked")
