import base64
import functools
import http.server
import threading

import pytest
from playwright.sync_api import expect

from vedute.server.limits import Limits

PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
PATIENCE = 90_000  # ms
MARKUP = '<img src=x onerror="document.title=1">' + "W" * 60
SEND_FILE = """([kind, text]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], "a.jpg"));
  const options = { bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
  document.body.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""
# WCAG's contrast of each piece of text with the first opaque background behind it.
LEAST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
    .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4))
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour.startsWith("rgba") ? behind(e.parentElement) : colour;
  };
  const texts = [...document.querySelectorAll("body *")]
    .filter((e) => e.checkVisibility() && [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim()));
  const ratios = texts.map((e) => light(getComputedStyle(e).color) / light(behind(e)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture
def visit(browser):
    """Opens a server's page. Afterwards: no script failed, and no request was aimed at another site."""
    faults, pages = [], []

    def open_page(server, path="/", **device):
        page = browser.new_page(**device)
        pages.append(page)
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((server.url, "blob:", "data:")) or faults.append(sent.url))
        page.goto(server.url + path)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def choose(page, photo, button="Choose a photo"):
    expect(page.locator("#knows")).to_contain_text("It knows")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo})


def tab_to(page, text):
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('a, button') && document.activeElement.innerText") == text:
            return
    pytest.fail(f"Tab never reaches {text}")


def expect_picture(image):
    expect(image).to_have_js_property("complete", True)
    expect(image).not_to_have_js_property("naturalWidth", 0)


def heading(page, text):
    return page.get_by_role("heading", name=text, exact=True)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_phone_takes_a_photo_and_sees_name_place_confidence_and_references(visit, shared, palace, flower, scheme):
    page = visit(shared, color_scheme=scheme, **PHONE)
    choose(page, palace, "Take a photo")
    expect(heading(page, "Old Pagoda")).to_be_in_viewport()
    expect(page.locator("#answer")).to_contain_text("Beijing, China")
    expect(page.locator("#answer")).to_contain_text("% confidence")
    expect_picture(page.locator(".strip img").first)
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    choose(page, flower)
    expect(heading(page, "No landmark that I know")).to_be_visible()
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")


def test_the_box_lies_where_the_api_says(visit, shared, palace):
    box = shared.post("/v1/recognize", files={"photo": palace}).json()["landmarks"][0]["box"]
    page = visit(shared, **PHONE)
    choose(page, palace)
    drawn, photo = page.locator(".box").bounding_box(), page.locator("#photo").bounding_box()
    left, top, scale = drawn["x"] - photo["x"], drawn["y"] - photo["y"], 640 / photo["width"]
    sides = (left, top, left + drawn["width"], top + drawn["height"])
    assert [side * scale for side in sides] == pytest.approx(box, abs=2)


def test_photos_are_dropped_and_pasted_even_in_formats_that_the_browser_cannot_show(
    visit, shared, palace, flower, view
):
    page = visit(shared)
    page.evaluate(SEND_FILE, ["drop", base64.b64encode(view(palace, 0, "TIFF")).decode()])
    expect(heading(page, "Old Pagoda")).to_be_visible()
    expect(page.locator("#photo")).to_have_js_property("naturalWidth", 640)
    page.evaluate(SEND_FILE, ["paste", base64.b64encode(flower).decode()])
    expect(heading(page, "No landmark that I know")).to_be_visible()


def test_teaching_browsing_and_removing_by_keyboard_alone(visit, serve, gallery, flower):
    page = visit(serve(gallery), viewport=PHONE["viewport"])
    expect(page.locator("#knows")).to_contain_text("and 1 of yours")
    with page.expect_file_chooser() as chooser:
        tab_to(page, "Choose a photo")
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": flower})
    expect(page.locator(".guesses li")).to_have_count(5)
    tab_to(page, "Teach this landmark")
    page.keyboard.press("Enter")
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.locator("#answer")).to_contain_text("Added to your gallery")
    assert gallery.landmark(MARKUP).name == MARKUP
    tab_to(page, "Show in the gallery")
    page.keyboard.press("Enter")
    expect(page.locator("#landmark h1")).to_have_text(MARKUP)
    assert (page.title(), page.evaluate("document.documentElement.scrollWidth")) == ("Vedute", 320)
    for button in ("Remove landmark", "Remove"):
        tab_to(page, button)
        page.keyboard.press("Enter")
    expect(page.locator("#landmarks strong")).to_have_text(["Old Pagoda"])
    assert gallery.info().landmarks == 1


def test_a_guess_is_confirmed_and_photos_are_added_and_removed(visit, serve, gallery, palace, view):
    page = visit(serve(gallery, atlas=False, min_confidence=1))
    choose(page, view(palace, 130))
    page.get_by_role("button", name="This one: Old Pagoda").click()
    page.get_by_role("button", name="Teach", exact=True).click()
    page.get_by_role("button", name="Show in the gallery").click()
    expect(page.locator("#landmark li")).to_have_count(3)
    choose(page, view(palace, 50), "Add photos")
    expect(page.locator("#landmark li")).to_have_count(4)
    for answer, left in (("Keep", 4), ("Remove", 3)):
        page.get_by_role("button", name="Remove pagoda-10.jpg").click()
        page.get_by_role("button", name=answer, exact=True).click()
        expect(page.locator("#landmark li")).to_have_count(left)
    assert (gallery.info().landmarks, gallery.info().photos) == (1, 3)


def test_the_gallery_is_filtered(visit, shared):
    page = visit(shared, "/#gallery")
    expect(page.locator("#counts")).to_have_text("1 landmark, 2 photos")
    page.get_by_role("searchbox").fill("rome")
    expect(page.locator("#landmarks")).to_contain_text("No landmark matches “rome”.")
    page.get_by_role("searchbox").fill("beij")
    expect(page.locator("#landmarks strong")).to_have_text(["Old Pagoda"])


def test_faults_are_explained_and_a_read_only_server_offers_no_teaching(visit, serve, gallery, flower):
    page = visit(serve(gallery, read_only=True, limits=Limits(request_bytes=1 << 20)))
    for photo, text in ((b"text", "Not a photo"), (bytes(2 << 20), "the limit is 1 MiB"), (flower, "read-only")):
        choose(page, photo)
        expect(page.locator("#answer")).to_contain_text(text)
    expect(page.locator("#answer button")).to_have_text(["Look closer"])


def test_the_token_comes_from_the_link_or_is_asked_for(visit, serve, gallery):
    server = serve(gallery, token="sesame")
    linked = visit(server, "/#token=sesame")
    linked.get_by_role("link", name="Gallery").click()
    expect_picture(linked.locator("#landmarks img"))
    assert "sesame" not in linked.url
    page = visit(server, "/#gallery")
    page.get_by_role("textbox", name="Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That token was not accepted.")).to_be_visible()
    page.get_by_role("textbox", name="Token").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#landmarks strong")).to_have_text(["Old Pagoda"])


def test_the_api_docs_work_offline(visit, shared):
    page = visit(shared, "/docs")
    page.get_by_text("/v1/images:annotate").click()
    expect(page.locator(".opblock-body textarea")).to_contain_text("LANDMARK_DETECTION")
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("responses")


def test_another_sites_page_can_neither_teach_nor_see_a_picture(browser, serve, gallery, flower, tmp_path):
    server = serve(gallery)
    attempt = """async ([url, text]) => {
      const body = new FormData();
      body.append("name", "Bed");
      body.append("photo", new Blob([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]));
      await fetch(`${url}/v1/landmarks`, { method: "POST", body, mode: "no-cors" }).catch(() => {});
      const image = Object.assign(new Image(), { src: `${url}/v1/references/1/picture` });
      return image.decode().then(() => true, () => false);
    }"""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as foreign, browser.new_page() as page:
        threading.Thread(target=foreign.serve_forever, args=[0.01], daemon=True).start()
        for site, allowed in (
            (f"http://localhost:{foreign.server_port}", False),
            (f"http://127.0.0.1:{foreign.server_port}", False),
            (server.url, True),
        ):
            page.goto(site)
            assert page.evaluate(attempt, [server.url, base64.b64encode(flower).decode()]) == allowed
            assert gallery.info().landmarks == 1 + allowed
        foreign.shutdown()
