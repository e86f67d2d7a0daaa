import csv
import html
import os
import re
import shutil
from pathlib import Path

import pytest

MARKUP = "\"'><img src=x onerror=alert(1)>{{7*7}}"
TEXT = "</td><script>alert(2)</script>"


@pytest.fixture
def page(save, plate, evaluate):
    for name, error in {"best": 1, MARKUP: 20, "middle": 5}.items():
        save(f"in/{name}.png", plate("AB123") + 10)
        save(f"sharp/{name}.png", plate("AB123"))
        save(f"<b>tool/{name}.png", plate("AB123") + error)
    with Path("plates.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["file", *"xywh", "text"], [MARKUP, 0, 0, 192, 48, TEXT]])
    evaluate(
        "in", "sharp", "--model", "<b>tool", "--plates", "plates.csv", "--report", "page.html", "--cases", 2
    )
    return Path("page.html").absolute()


def test_the_page_holds_the_worst_cases_first_and_needs_no_other_file(page):
    text = page.read_text("utf-8")
    captions = re.findall("<figcaption><bdi>(.*?)</bdi>", text)
    assert [html.unescape(caption) for caption in captions] == [f"{MARKUP}.png", "middle.png"]
    assert set(re.findall(r'(?:src|href)="(.{11})', text)) == {"data:image/"}
    assert not any(markup in text for markup in (MARKUP, TEXT, "<b>"))
    assert "-6.02 to +20.00" in text


@pytest.mark.slow
def test_in_a_browser_names_stay_text_and_the_slider_follows_the_keyboard(page):
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        tab, events = browser.new_page(), []
        for kind in ("dialog", "console", "pageerror"):
            tab.on(kind, lambda event: events.append(event))
        tab.goto(page.as_uri())
        figure = tab.locator("figure").first
        assert figure.locator("figcaption").inner_text() == f"{MARKUP}.png"
        assert TEXT in figure.inner_text()
        assert tab.locator("h2", has_text="<b>tool").count() == 1
        assert (tab.locator("script").count(), tab.locator("img").count()) == (1, 6)
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth === 192)")

        for key in ("Tab", "End", "ArrowLeft"):
            tab.keyboard.press(key)
        assert "1%" in figure.get_by_alt_text("Input").evaluate("image => getComputedStyle(image).clipPath")
        assert not figure.get_by_alt_text("Target").is_visible()
        for key in ("Tab", "Space"):
            tab.keyboard.press(key)
        assert figure.get_by_alt_text("Target").is_visible()
        assert not events
