"""The contact sheets, in a browser."""

import os
import shutil
import subprocess

from lxml import html

from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()


def test_marks_become_a_command_and_odd_names_stay_text(run, tag, folder, tmp_path, name, program, browser):
    for odd in ("<img src=x>\udcff\n.jpg", 'it\'s $(true) "東".jpg'):
        shutil.copyfile(PALACE, folder / odd)
    assert tag("--review", tmp_path / "review.html")[0] == 0
    page = browser.new_page()
    page.set_default_timeout(90_000)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((tmp_path / "review.html").as_uri())
    assert page.inner_text("h2").splitlines()[0].strip() == name and page.is_hidden("footer")
    pictures = page.locator("img").all()
    assert [picture.evaluate("i => i.decode().then(() => i.naturalWidth)") for picture in pictures] == [160] * 3
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for picture in pictures[:2]:
        picture.click()
    command = page.input_value("textarea")
    words = subprocess.check_output([program("bash"), "-c", f"vedute() {{ printf '%s\\0' \"$@\"; }}; {command}"])
    assert "2 withheld" in run(*map(os.fsdecode, words.split(b"\0")[:-1]))[2]
    tag("--write", "--review", tmp_path / "review.html")
    assert [path.name for path in folder.glob("*.xmp")] == ["palace.jpg.xmp"]
    assert html.parse(tmp_path / "review.html").xpath("//figcaption/a/text()") == ["palace.jpg"]
