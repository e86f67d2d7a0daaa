import hashlib
import json

import pytest
from playwright.sync_api import expect

from .parts import PATIENCE_S, clip, decoded, encoded, scene

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)>{{7*7}}"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


@pytest.fixture
def tab(browser, server, request):
    """Whatever is done in it, there is no dialog, no fault in a script, and no request to another host."""
    with browser.new_page(**getattr(request, "param", {})) as tab:
        events, urls = [], []
        for kind in ("dialog", "pageerror"):
            tab.on(kind, lambda event: events.append(event))
        tab.on("console", lambda line: "Content Security" in line.text and events.append(line.text))
        tab.on("request", lambda sent: urls.append(sent.url))
        tab.set_default_timeout(1000 * PATIENCE_S)
        tab.goto(server.url)
        yield tab
        assert not events
        assert all(url.removeprefix("blob:").startswith((server.url, "data:")) for url in urls)


def done(tab):
    expect(tab.locator("#status")).to_have_text("Done. Drag the divider to compare.")


def shown(tab):
    return decoded(tab.locator("#viewport").screenshot())


def press_on(tab, name, *keys):
    """With the keyboard alone."""
    for _ in range(30):
        tab.keyboard.press("Tab")
        if tab.evaluate("document.activeElement.id") == name:
            return [tab.keyboard.press(key) for key in keys]
    pytest.fail(f"Tab never reaches {name}")


def test_the_sample_can_be_restored_compared_zoomed_and_saved_by_keyboard(tab, server):
    press_on(tab, "sample", "Enter")
    done(tab)
    expect(tab.locator("#motion")).to_contain_text("Motion of")
    press_on(tab, "split", "Home")
    after = shown(tab)
    tab.keyboard.press("End")
    assert (abs(shown(tab) - after)[100:-100, 100:-100] > 20).any()
    press_on(tab, "pixels", "Enter")
    expect(tab.locator("#zoom")).to_have_text("800%")
    assert tab.get_by_alt_text("After").bounding_box()["width"] == 8 * 960
    left = tab.locator("#viewport").evaluate("view => view.scrollLeft")
    press_on(tab, "viewport", "ArrowRight")
    expect(tab.locator("#viewport")).not_to_have_js_property("scrollLeft", left)

    saved = {}
    for link in ("save-result", "save-record"):
        with tab.expect_download() as download:
            press_on(tab, link, "Enter")
        saved[download.value.suggested_filename] = download.value.path().read_bytes()
    result, record = saved["restored-sample.jpg"], json.loads(saved["restored-sample.jpg.json"])
    assert record["outputs"] == {"sample.jpg": hashlib.sha256(result).hexdigest()}
    assert result == server.restore(server.ask("GET", "/sample.jpg").data).data


def test_a_dropped_tiff_is_shown_its_name_stays_text_and_the_divider_drags(tab):
    tab.evaluate(DROP, [f"{MARKUP}.tif", list(encoded(scene(), "TIFF"))])
    done(tab)
    tab.get_by_label("Model").select_option("tiny")
    expect(tab.get_by_alt_text("After")).to_have_js_property("naturalWidth", 384)
    expect(tab.get_by_alt_text("Before")).to_have_js_property("naturalWidth", 96)
    expect(tab.locator("h2")).to_have_text(f"{MARKUP}.tif")
    box = tab.locator("#frame").bounding_box()
    tab.mouse.move(box["x"] + box["width"] / 2, box["y"] + 60)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] / 4, box["y"] + 60, steps=3)
    assert float(tab.locator("#split").input_value()) == pytest.approx(25, abs=1)

    tab.evaluate(DROP, [MARKUP, list(b"no picture")])
    expect(tab.get_by_role("alert")).to_contain_text(f"Cannot restore {MARKUP}: it is neither an image")
    expect(tab.locator("#result")).to_be_hidden()


@pytest.mark.parametrize("tab", [PHONE], indirect=True)
def test_on_a_phone_a_clip_plays_and_everything_fits(tab, tmp_path):
    with tab.expect_file_chooser() as chooser:
        tab.get_by_text("Choose a file").tap()
    chooser.value.set_files(clip(tmp_path / f"{'long' * 30}.mp4", 25))
    done(tab)
    tab.get_by_role("button", name="Play").tap()
    for video in tab.locator("video").all():
        expect(video).not_to_have_js_property("currentTime", 0)
    expect(tab.locator("video")).to_have_count(2)
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    for control in tab.locator("button:visible, select, .button").all():
        assert control.bounding_box()["height"] >= 44


def test_the_api_docs_need_no_other_host(tab):
    tab.get_by_text("API for programmers").click()
    expect(tab.get_by_text("/v1/models/{name}/restore")).to_be_visible()
