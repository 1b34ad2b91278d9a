import errno
import json
import multiprocessing
import os
import shutil
import subprocess
import time
from xml.sax.saxutils import escape, quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from vedute.collection import markup
from vedute.collection.keywords import Tag
from vedute.collection.sidecars import retag, untag_sidecar
from vedute.photos import walk

EIFFEL = Tag("eiffel-tower", "Eiffel Tower", "Paris", "France")
LOUVRE = Tag("louvre", "Louvre", "Paris", "France")
OURS = {
    "XMP-dc:Subject": "Eiffel Tower",
    "XMP-lr:HierarchicalSubject": "Landmarks|France|Paris|Eiffel Tower",
    "XMP-digiKam:TagsList": "Landmarks/France/Paris/Eiffel Tower",
    "XMP-iptcExt:LocationShownCity": "Paris",
    "XMP-iptcExt:LocationShownLocationName": "Eiffel Tower",
}
NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}


@pytest.fixture(scope="module")
def exiftool(program):
    """Runs exiftool, in one process for all calls."""
    process = subprocess.Popen(
        [program("exiftool"), "-stay_open", "True", "-@", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )

    def run(*arguments):
        process.stdin.write("\n".join([*map(str, arguments), "-execute\n"]).encode())
        process.stdin.flush()
        return b"".join(iter(process.stdout.readline, b"{ready}\n"))

    yield run
    process.communicate(b"-stay_open\nFalse\n")


@pytest.fixture(scope="module")
def values(exiftool):
    """Each XMP tag of a file as exiftool reads it, as a list of texts."""

    def read(path):
        if not path.exists():
            return {}
        record = json.loads(exiftool("-j", "-n", "-G1", "-XMP:all", "-Error", path), parse_int=str, parse_float=str)[0]
        return {key: value if isinstance(value, list) else [value] for key, value in record.items() if ":" in key}

    return read


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg")
    return tmp_path / "a.jpg"


@pytest.fixture
def sidecar(photo):
    return photo.with_name("a.jpg.xmp")


def tag(sidecar, *tags, **options):
    return retag(sidecar, [sidecar.with_suffix("")], tags, write=True, **options)


def packet(*blocks):
    declarations = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    body = "".join(f'\r\n<rdf:Description rdf:about="" {declarations}{block}</rdf:Description>' for block in blocks)
    rdf = f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">{body}</rdf:RDF>'
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{rdf}</x:xmpmeta>'.encode()


def round_trip(sidecar, values):
    before = values(sidecar)
    assert tag(sidecar, EIFFEL).added == (EIFFEL,)
    after, content = values(sidecar), sidecar.read_bytes()
    assert all(value in after[key] for key, value in OURS.items())
    assert all(value in after[key] for key, earlier in before.items() for value in earlier if value)
    assert tag(sidecar, EIFFEL).added == () and sidecar.read_bytes() == content
    assert untag_sidecar(sidecar, write=True).removed == (EIFFEL,)
    assert values(sidecar) == before
    return after


def test_every_real_sidecar_comes_back_to_the_byte(data, sidecar, values):
    samples = sorted((data / "formats").rglob("*.xmp"))
    assert len(samples) == 9
    for sample in samples:
        shutil.copyfile(sample, sidecar)
        round_trip(sidecar, values)
        assert sidecar.read_bytes() == sample.read_bytes()


def test_new_sidecar_hides_no_keyword_of_any_real_photo(data, tmp_path, values):
    seeded = 0
    for sample in walk([data / "formats"]):
        (tmp_path / sample.name).symlink_to(sample)
        after = round_trip(tmp_path / f"{sample.name}.xmp", values)
        for keyword in values(sample).get("XMP-dc:Subject", []):
            seeded += 1
            assert all(keyword in after[key] for key in list(OURS)[:3])
    assert seeded == 11
    assert not list(tmp_path.glob("*.xmp"))


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.png", "a.dng"])
def test_seeds_come_from_iptc_hierarchies_and_places(data, tmp_path, exiftool, values, name):
    photo = tmp_path / name
    if name == "a.dng":
        shutil.copyfile(data / "formats/photoprism/canon_eos_6d.dng", photo)
    else:
        Image.new("RGB", (8, 8)).save(photo)
    own = ["-HierarchicalSubject=Music|AC/DC", "-Subject=Music", "-Subject=AC/DC", "-LocationShownCity=Lyon"]
    exiftool("-overwrite_original", *own, "-Subject=Café" if name == "a.png" else "-IPTC:Keywords=Café", photo)
    after = round_trip(tmp_path / f"{name}.xmp", values)
    assert after["XMP-digiKam:TagsList"][:-1] == ["Music/AC∕DC", "Café"]
    assert after["XMP-lr:HierarchicalSubject"][:-1] == ["Music|AC/DC", "Café"]
    assert after["XMP-iptcExt:LocationShownCity"] == ["Lyon", "Paris"]


words = st.sampled_from(list(OURS.values())) | st.text("ab<>&\"'|/=é東 \n\r", min_size=1).map("k{}k".format)


@st.composite
def sidecars(draw):
    blocks = [["", ""] for _ in range(draw(st.integers(1, 3)))]
    for name in draw(
        st.sets(st.sampled_from(["dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList", "xmp:Label"]))
    ):
        block, texts = draw(st.sampled_from(blocks)), draw(st.lists(words, min_size=1, max_size=3))
        form = draw(st.sampled_from(["attribute", "text", "Bag", "Seq", "empty"]))
        if form == "attribute":
            block[0] += f" {name}={quoteattr(texts[0])}"
        else:
            items = "".join(f"\n  <rdf:li>{escape(text)}</rdf:li>" for text in texts)
            content = {"text": escape(texts[0]), "empty": "<rdf:Bag/>"}.get(form, f"<rdf:{form}>{items}</rdf:{form}>")
            block[1] += f"<!-- note --><{name}>{content}</{name}>"
    content = packet(*(f"{attributes}>{elements}" for attributes, elements in blocks))
    return content.replace(b"rdf:", b"r:").replace(b":rdf=", b":r=") if draw(st.booleans()) else content


@settings(max_examples=150)
@given(content=sidecars())
def test_generated_sidecars_keep_every_value(sidecar, values, content):
    sidecar.write_bytes(content)
    round_trip(sidecar, values)


@given(history=st.lists(st.sets(st.sampled_from([EIFFEL, LOUVRE, Tag("copy", "Eiffel Tower", "Las Vegas")]))))
def test_any_history_of_tags_leaves_the_last_and_is_undone(sidecar, values, history):
    original = packet("><dc:subject><rdf:Bag><rdf:li>Louvre</rdf:li></rdf:Bag></dc:subject>")
    sidecar.write_bytes(original)
    for tags in history:
        tag(sidecar, *tags)
        assert sorted(values(sidecar)["XMP-dc:Subject"]) == sorted({"Louvre", *(one.name for one in tags)})
    untag_sidecar(sidecar, write=True)
    assert sidecar.read_bytes() == original


def test_awkward_names_stay_text_and_add_no_level(sidecar, values):
    name = '=Tom\'s "A|B" <i>&/ 東京'
    tag(sidecar, Tag("x", name, "Biel/Bienne\x07"))
    after = values(sidecar)
    assert after["XMP-dc:Subject"] == after["XMP-iptcExt:LocationShownSublocation"] == [name]
    assert (
        len(after["XMP-digiKam:TagsList"][0].split("/")) == len(after["XMP-lr:HierarchicalSubject"][0].split("|")) == 3
    )


def test_what_the_user_adds_in_another_program_survives_untag(sidecar, exiftool, values):
    tag(sidecar, EIFFEL, LOUVRE)
    exiftool("-overwrite_original", "-Rating=4", "-Subject+=Anna", "-HierarchicalSubject+=Best|Louvre", sidecar)
    untag_sidecar(sidecar, write=True)
    after = values(sidecar)
    del after["XMP-x:XMPToolkit"]
    assert after == {
        "XMP-xmp:Rating": ["4"],
        "XMP-dc:Subject": ["Louvre", "Anna"],
        "XMP-lr:HierarchicalSubject": ["Best|Louvre"],
    }


def test_our_sidecar_that_was_only_rewritten_is_deleted(sidecar, exiftool):
    tag(sidecar, EIFFEL)
    exiftool("-overwrite_original", "-api", "Compact=Shorthand,OneDesc", "-Subject-=Eiffel Tower", sidecar)
    assert b"vedute:Ledger='" in sidecar.read_bytes()
    untag_sidecar(sidecar, write=True)
    assert not sidecar.exists()


def test_deleted_tag_stays_deleted_until_restored(sidecar, exiftool, values):
    tag(sidecar, EIFFEL)
    exiftool("-overwrite_original", "-TagsList=", sidecar)
    assert tag(sidecar, EIFFEL).declined == {"eiffel-tower"}
    assert "XMP-digiKam:TagsList" not in values(sidecar)
    tag(sidecar)
    tag(sidecar, EIFFEL, LOUVRE)
    assert values(sidecar)["XMP-dc:Subject"] == ["Louvre"]
    tag(sidecar, EIFFEL, LOUVRE, restore=True)
    assert values(sidecar)["XMP-dc:Subject"] == ["Louvre", "Eiffel Tower"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "does not parse"),
        (packet(">")[:-9], "does not parse"),
        (b"<html/>", "not XMP"),
        (b'<!DOCTYPE x [<!ENTITY a "b">]>' + packet(">"), "DOCTYPE"),
        (packet(">").decode().encode("utf-16"), "UTF-8"),
        (packet(">" + "<dc:a>" * 200 + "</dc:a>" * 200), "nested"),
        (packet("><dc:subject><rdf:Alt/></dc:subject>"), "not a list"),
        (packet(' xmlns:v="urn:vedute:xmp:1/" v:Ledger="[]">'), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sidecar_that_is_not_understood_is_not_touched(sidecar, content, cause):
    sidecar.write_bytes(content)
    assert cause in tag(sidecar, EIFFEL).error
    assert sidecar.read_bytes() == content


def test_permissions_and_links_are_kept(sidecar):
    target = sidecar.with_name("elsewhere")
    target.write_bytes(packet(">"))
    target.chmod(0o640)
    sidecar.symlink_to(target)
    tag(sidecar, EIFFEL)
    assert sidecar.is_symlink() and b"Eiffel" in target.read_bytes() and target.stat().st_mode & 0o777 == 0o640
    target.chmod(0o444)
    assert tag(sidecar, LOUVRE).error == "it is read-only"


@pytest.mark.parametrize("original", [None, packet(">")])
def test_backs_off_when_another_program_writes_meanwhile(sidecar, monkeypatch, original):
    if original:
        sidecar.write_bytes(original)
    theirs = packet(' xmp:Rating="5">')
    monkeypatch.setattr(os, "fsync", lambda _: sidecar.write_bytes(theirs))
    assert "another program" in tag(sidecar, EIFFEL).error
    assert sidecar.read_bytes() == theirs


def test_full_disk_leaves_the_sidecar_and_no_draft(photo, sidecar, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sidecar.write_bytes(packet(">"))
    monkeypatch.setattr(os, "fsync", full)
    assert tag(sidecar, EIFFEL).error == "no space left on device"
    assert sidecar.read_bytes() == packet(">") and set(photo.parent.iterdir()) == {photo, sidecar}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_killed_at_any_moment_it_leaves_the_old_or_the_new_sidecar(sidecar):
    def churn():
        while True:
            tag(sidecar, EIFFEL)
            untag_sidecar(sidecar, write=True)

    sidecar.write_bytes(packet(">"))
    tag(sidecar, EIFFEL)
    states, seen = {packet(">"), sidecar.read_bytes()}, set()
    for attempt in range(400):
        writer = multiprocessing.get_context("fork").Process(target=churn)
        writer.start()
        time.sleep(0.01 + attempt % 40 * 0.0007)
        writer.kill()
        writer.join()
        seen.add(sidecar.read_bytes())
        if attempt >= 40 and len(seen) > 1:
            break
    assert seen == states


def test_empty_tags_list_does_not_start_to_hide_the_other_keywords(sidecar, values):
    fields = "<digiKam:TagsList><rdf:Seq/></digiKam:TagsList><lr:hierarchicalSubject><rdf:Bag><rdf:li>People|Anna"
    sidecar.write_bytes(original := packet(f">{fields}</rdf:li></rdf:Bag></lr:hierarchicalSubject>"))
    assert round_trip(sidecar, values)["XMP-digiKam:TagsList"] == ["People/Anna", OURS["XMP-digiKam:TagsList"]]
    assert sidecar.read_bytes() == original


def test_deleted_tag_is_no_seed_when_its_field_is_made_again(sidecar, exiftool, values):
    tag(sidecar, EIFFEL)
    exiftool("-overwrite_original", "-TagsList=", sidecar)
    tag(sidecar, EIFFEL, LOUVRE)
    assert values(sidecar)["XMP-digiKam:TagsList"] == ["Landmarks/France/Paris/Louvre"]


def test_thousands_of_keywords_take_as_many_edits_as_one(sidecar, monkeypatch):
    parsed, parse, counts = [], markup._parse, []
    monkeypatch.setattr(markup, "_parse", lambda data: parsed.append(1) or parse(data))
    for keywords in (1, 2000):
        items = "".join(f"<rdf:li>k{number}</rdf:li>" for number in range(keywords))
        sidecar.write_bytes(packet(f"><dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject>"))
        parsed.clear()
        assert tag(sidecar, EIFFEL).added and untag_sidecar(sidecar, write=True).removed
        counts.append(len(parsed))
    assert counts[0] == counts[1]
