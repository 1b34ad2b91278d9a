import json
import shutil
import subprocess
from datetime import datetime

import pytest
from PIL import Image
from PIL.TiffImagePlugin import IFDRational

from vedute.photos import read_photo, walk


def blank(path, gps=None):
    exif = Image.Exif()
    if gps:
        exif[0x8825] = gps
    Image.new("RGB", (8, 8)).save(path, exif=exif)
    return path


def test_every_sample_agrees_with_exiftool(data, program):
    photos = [path for path in walk([data / "formats"]) if path.name != "flatxmp.jpg"]  # Its time is in a sidecar.
    fields = ["-GPSLatitude", "-GPSLongitude", "-DateTimeOriginal", "-Composite:ImageSize"]
    records = json.loads(subprocess.check_output([program("exiftool"), "-j", "-n", *fields, *photos]))
    assert len(records) == 40
    for path, record in zip(photos, records, strict=True):
        photo = read_photo(path)
        position = (record.get("GPSLatitude", 0), record.get("GPSLongitude", 0))
        assert photo.position == (pytest.approx(position) if any(position) else None), path
        assert sorted(photo.size) == sorted(map(int, record["ImageSize"].split())), path
        taken = photo.taken and photo.taken.strftime("%Y:%m:%d %H:%M:%S")
        assert (taken or "") == record.get("DateTimeOriginal", "")[:19], path


def test_zero_denominator_is_no_position(tmp_path):
    gps = {1: "N", 2: (IFDRational(48, 0), 1.0, 1.0), 3: "E", 4: (2.0, 1.0, 1.0)}
    assert read_photo(blank(tmp_path / "a.jpg", gps)).position is None


def test_apples_sidecar_has_the_sign_apart(data, tmp_path):
    text = (data / "formats/photoprism/apple-test-2.xmp").read_text().replace(">N<", ">S<").replace(">E<", ">W<")
    (tmp_path / "a.xmp").write_text(text)
    photo = read_photo(blank(tmp_path / "a.jpg"))
    assert photo.position == pytest.approx((-52.5250816, -13.3693672))
    assert photo.taken == datetime(2021, 3, 24, 13, 7, 29)


def test_sidecar_with_attributes(data, tmp_path):
    shutil.copy(data / "formats/xmp-darktable/exposure.xmp", tmp_path / "a.jpg.xmp")
    assert read_photo(blank(tmp_path / "a.jpg")).position == pytest.approx((49.2532386833, 3.0507659833))


@pytest.mark.parametrize(
    ("photo", "record"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("PXL_20231006_063000139.jpg", "PXL_20231006_063000139.jpg.supplemental-metada.json"),
    ],
)
def test_takeout_fills_only_what_the_photo_lacks(data, tmp_path, photo, record):
    shutil.copy(data / "formats/takeout/PXL_20231006_063000139.jpg.json", tmp_path / record)
    found = read_photo(blank(tmp_path / photo))
    assert (found.position, found.taken) == ((48.8583736, 2.291901), datetime(2023, 10, 6, 6, 30))
    own = {1: "S", 2: (1.0, 30.0, 0.0), 3: "W", 4: (2.0, 0.0, 0.0)}
    assert read_photo(blank(tmp_path / photo, own)).position == (-1.5, -2)


def test_broken_sidecars_leave_the_photo_readable(tmp_path):
    (tmp_path / "a.jpg.json").write_text("[1")
    (tmp_path / "a.jpg.xmp").write_text("<GPSLatitude")
    assert read_photo(blank(tmp_path / "a.jpg")).position is None
