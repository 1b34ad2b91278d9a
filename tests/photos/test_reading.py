import io
import os
import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from vedute.errors import PhotoError
from vedute.photos import read_photo, to_picture


def scene(width=640, height=480):
    coarse = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def encoded(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def difference(image, expected):
    return np.abs(np.asarray(image, float) - np.asarray(expected.resize(image.size), float)).mean()


def test_eight_orientations_of_one_waterfall_come_out_alike(data):
    photos = [read_photo(data / f"formats/orientation/Landscape_{n}.jpg") for n in range(1, 9)]
    assert {photo.size for photo in photos} == {(1800, 1200)}
    assert max(difference(photo.image, photos[0].image) for photo in photos) < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", [3, 5, 6])
def test_every_format_is_turned_upright_once(kind, orientation):
    stored = scene(96, 64)
    stored.getexif()[274] = orientation
    expected = ImageOps.exif_transpose(stored)
    content = encoded(stored, kind, exif=stored.getexif())
    for source in (content, Image.open(io.BytesIO(content)), read_photo(content).image):
        photo = read_photo(source)
        assert photo.size == expected.size
        assert difference(photo.image, expected) < 8


@pytest.mark.parametrize("name", ["iphone_15_pro.heic", "iphone_7.heic"])
def test_heic_is_upright_whether_the_container_or_exif_turns_it(data, name):
    photo = read_photo(data / "formats/photoprism" / name)
    assert photo.size == (3024, 4032)
    assert photo.image.width < photo.image.height


def test_raw_preview_is_turned_as_the_camera_was_held(data, program, tmp_path):
    level, turned = data / "formats/photoprism/canon_eos_6d.dng", tmp_path / "turned.dng"
    tags = ["-Orientation=6", "-GPSLatitude=10", "-GPSLatitudeRef=S", "-GPSLongitude=20", "-GPSLongitudeRef=E"]
    subprocess.run([program("exiftool"), "-q", "-n", *tags, "-o", turned, level], check=True)
    photo = read_photo(turned.read_bytes())
    assert (photo.size, photo.position) == ((816, 1224), (-10, 20))
    assert difference(photo.image, read_photo(level).image.rotate(-90, expand=True)) == 0


def test_png_with_its_exif_behind_the_pixels():
    exif = Image.Exif()
    exif[274] = 6
    png, chunk = encoded(scene(96, 64), "PNG"), b"eXIf" + exif.tobytes()[6:]
    late = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    assert read_photo(png[:-12] + late + png[-12:]).size == (64, 96)


def test_hdr_looks_like_its_sdr_twin(data):
    hdr, sdr = (data / "formats/libavif" / name for name in ("seine_hdr_rec2020.avif", "seine_sdr_gainmap_srgb.jpg"))
    assert difference(read_photo(hdr).image, Image.open(sdr)) < difference(Image.open(hdr), Image.open(sdr)) / 2


def test_wide_gamut_is_converted(data):
    path = data / "formats/progressive/example.jpg"
    stored = Image.open(path)
    expected = ImageCms.profileToProfile(stored, io.BytesIO(stored.info["icc_profile"]), ImageCms.createProfile("sRGB"))
    assert difference(read_photo(path, side=500).image, expected) < 0.1 < difference(stored, expected)


def test_modes_look_as_in_a_viewer():
    def colour(image, kind="PNG", **options):
        return read_photo(encoded(image, kind, **options)).image.getpixel((0, 0))

    assert colour(Image.new("I;16", (4, 4), 0x8000)) == (128, 128, 128)
    assert colour(Image.new("RGBA", (4, 4), (9, 9, 9, 0))) == (255, 255, 255)
    assert colour(Image.new("P", (4, 4), 0), transparency=0) == (255, 255, 255)
    assert colour(Image.new("1", (900, 900), 1)) == (255, 255, 255)
    assert colour(Image.new("CMYK", (4, 4), (0, 255, 255, 0)), "JPEG") == (255, 0, 0)
    assert colour(Image.new("RGB", (4, 4), "red"), icc_profile=b"broken") == (255, 0, 0)
    later = [Image.new("RGB", (4, 4), "blue")]
    assert colour(Image.new("RGB", (4, 4), "red"), "GIF", save_all=True, append_images=later) == (255, 0, 0)


def test_arrays_of_every_depth_give_the_same_pixels():
    pixels = np.asarray(scene(40, 30))
    opaque = np.dstack([pixels, np.full((30, 40), 255, np.uint8)])
    for array in (pixels, pixels.astype(np.uint16) * 257, pixels / 255, pixels.astype(np.float32), opaque):
        assert np.array_equal(read_photo(array).image, pixels)
    assert np.array_equal(np.asarray(read_photo(pixels[..., 0]).image)[..., 2], pixels[..., 0])


@given(st.integers(1, 1500), st.integers(1, 1500), st.integers(8, 300), st.sampled_from(["JPEG", "BMP"]))
def test_scale_is_the_smallest_that_keeps_the_side(width, height, side, kind):
    photo = read_photo(encoded(Image.new("L", (width, height)), kind), side)
    assert photo.size == (width, height)
    assert min(photo.image.size) <= min(2 * side, width, height)
    assert max(photo.image.size) <= 32 * side
    if max(width, height) <= 16 * min(width, height):
        assert min(photo.image.size) >= min(side, width, height)


def test_progressive_jpeg_from_its_first_scans_matches_the_whole():
    content = encoded(scene(2400, 1800), progressive=True)
    assert difference(read_photo(content).image, Image.open(io.BytesIO(content)).reduce(8)) < 3
    with pytest.raises(PhotoError, match="cut off"):
        read_photo(content[: len(content) * 9 // 10])


def test_harmless_damage_is_read_without_a_warning():
    whole = encoded(scene())
    tables = whole.index(b"\xff\xdb")
    bad_exif = encoded(scene(), exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x0f\x01\x02\0\xff\xff\0\0\xff\0\0\0")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for content in (whole + b"video" * 99, whole[:-2], whole[:tables] + b"\0\0\0" + whole[tables:], bad_exif):
            assert difference(read_photo(content).image, read_photo(whole).image) < 0.01
        warnings.warn("the host's own", stacklevel=1)
    assert [str(warning.message) for warning in caught] == ["the host's own"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a photo"),
        (encoded(scene())[:-900], "cut off"),
        (encoded(scene(), "PNG")[:5000], "cut off"),
        (b"FUJIFILMCCD-RAW " + bytes(200), "RAW"),
        (np.zeros((3, 50, 50), np.uint8), "channels last"),
        (np.zeros((5, 5), np.int64), "int64"),
        (None, "NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(source, cause):
    with pytest.raises(PhotoError, match=cause):
        read_photo(source)


def test_bad_paths_name_their_cause(tmp_path):
    (tmp_path / "link.jpg").symlink_to("gone.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    for name, cause in {"gone.jpg": "no such file", "link.jpg": "a link", "pipe.jpg": "regular", "": "folder"}.items():
        with pytest.raises(PhotoError, match=cause):
            read_photo(tmp_path / name)


def test_missing_heic_extra_gives_the_install_command(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(PhotoError, match=r"pip install .*heic"):
        read_photo(data / "formats/photoprism/iphone_7.heic")


def test_200_megapixel_jpeg_is_read_and_larger_files_are_refused_from_the_header():
    content, limit = encoded(Image.new("L", (16320, 12240), 99)), Image.MAX_IMAGE_PIXELS
    photo = read_photo(content)
    assert (photo.size, photo.image.getpixel((9, 9))) == ((16320, 12240), (99, 99, 99))
    with pytest.raises(PhotoError, match="limit is 100 megapixels"):
        read_photo(content, max_pixels=100_000_000)
    size = content.index(b"\xff\xc0") + 5
    with pytest.raises(PhotoError, match="limit is 300 megapixels"):
        read_photo(content[:size] + struct.pack(">HH", 17400, 17400) + content[size + 4 :])
    assert limit == Image.MAX_IMAGE_PIXELS
    png = encoded(scene(8, 8), "PNG")
    header = b"IHDR" + struct.pack(">II", 14000, 14000) + png[24:29]
    with pytest.raises(PhotoError, match="limit is 150 megapixels"):
        read_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "GIF"]), st.lists(st.integers(0, 10**6), max_size=6))
def test_any_damage_gives_a_photo_or_a_photo_error(kind, spots):
    content = bytearray(encoded(scene(32, 24), kind))
    for spot in spots:
        content[spot % len(content)] = spot % 251
    try:
        assert read_photo(bytes(content), max_pixels=10**6).image.mode == "RGB"
    except PhotoError as error:
        assert spots and "\n" not in str(error)


def test_threads_get_the_same_pixels(data):
    paths = [data / "formats/libavif/apple_gainmap_new.jpg", data / "formats/progressive/example.jpg"] * 8
    with ThreadPoolExecutor(4) as pool:
        assert [photo.image for photo in pool.map(read_photo, paths)] == [read_photo(path).image for path in paths]


@pytest.mark.parametrize(("side", "cap"), [(448, 24_000), (128, 1_960)])
def test_picture_of_noise_fits_its_cap_and_has_no_metadata(side, cap):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (500, 500, 3), np.uint8))
    noise.info = {"xmp": b"secret", "exif": b"secret", "icc_profile": b"secret"}
    picture = to_picture(noise, side)
    assert len(picture) <= cap and b"secret" not in picture
    assert max(Image.open(io.BytesIO(picture)).size) <= side


def test_picture_keeps_the_look():
    picture = Image.open(io.BytesIO(to_picture(scene(896, 600))))
    assert picture.size == (448, 300)
    assert difference(picture, scene(896, 600)) < 3
