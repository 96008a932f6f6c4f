"""That the result can be read on projectors and phones."""

from itertools import combinations

import numpy as np
import pytest
from browser import press, selected, settle, unfold, upload, visiting, words
from media import COFFEE, DATA, KIDS, PENGUIN, write
from playwright.sync_api import expect

from ser_core.pipeline.audio import load_audio

SCREENS = [(1920, 1080), (1366, 768), (1280, 720)]
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def boxes(locator):
    return locator.evaluate_all("all => all.map((part) => part.getBoundingClientRect().toJSON())")


def assert_labels_can_be_read(page):
    labels, [waveform] = boxes(words(page)), boxes(page.locator("#chart .sounds"))
    assert max(label["bottom"] for label in labels) <= waveform["top"] + 1
    assert words(page).evaluate_all("all => all.every((text) => parseFloat(text.style.fontSize) >= 13)")
    if "rotate(-40" not in words(page).first.get_attribute("transform"):  # slanted ones overlap only by their boxes
        assert all(a["right"] <= b["left"] + 1 for a, b in combinations(labels, 2))


def test_a_pinned_result_fits_each_projector_as_it_is_plugged_in(page):
    upload(page, KIDS)
    settle(page)
    press(page, "Pin this take")
    upload(page, DATA / "numbers.flac")
    for width, height in SCREENS:
        with page.expect_request("**/page/view"):
            page.set_viewport_size({"width": width - 8, "height": height})
        settle(page)
        for part in ("#guide", "#controls", "#chart", "#prediction", "#baseline", ".players"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        tracks = [track["width"] for track in boxes(page.locator(".track"))]
        assert 150 < min(tracks) > max(tracks) - 1
        assert_labels_can_be_read(page)


@pytest.mark.parametrize("clip", ["short", "long"])
def test_on_a_phone_the_result_comes_into_view_and_every_word_can_be_read(chromium, app, clip, two_sentences):
    with visiting(chromium, app.address, **PHONE) as page:
        upload(page, PENGUIN if clip == "short" else two_sentences)
        settle(page)
        for part in ("#chart", ".verdict"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert_labels_can_be_read(page)
        assert " ".join(selected(page).all_text_contents()) in page.locator(".verdict").inner_text()
        assert min(button["width"] for button in boxes(page.locator("#chart .bars button"))) >= 23.9
        unfold(page, "Explore")
        expect(page.locator("#valence-and-arousal .main-svg").first).to_be_visible()
        assert all(chart["width"] > 330 for chart in boxes(page.locator(".figure:visible")))
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.get_by_role("tab", name="Results").tap()
        expect(page.locator("#slide-chart .main-svg").first).to_be_visible()
        assert all(chart["width"] > 330 for chart in boxes(page.locator(".figure:visible")))


def test_on_a_phone_a_sentence_of_many_words_keeps_its_labels(chromium, app, tmp_path):
    speech = np.concatenate([load_audio(clip) for clip in (PENGUIN, COFFEE, KIDS)])
    text = (
        "I opened the door of the fridge and found a penguin I take my coffee with cream and mustard "
        "kids are talking by the door"
    )
    with visiting(chromium, app.address, **PHONE) as page:
        page.locator("#transcript").fill(text)
        upload(page, write(tmp_path / "long.wav", speech))
        expect(words(page)).to_have_count(25)
        assert_labels_can_be_read(page)
        expect(page.locator("#chart")).to_have_class("scrolls")
        assert " ".join(selected(page).all_text_contents()) in page.locator(".verdict").inner_text()
