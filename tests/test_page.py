"""The page's everyday tasks. The main ones run in Firefox too."""

import json
import re

import pytest
from browser import assert_cards, bar, correct, download, press, selected, settle, unfold, upload, visiting, words
from media import BAD_FILES, DATA, KIDS, KIDS_WORDS, PENGUIN, write
from playwright.sync_api import expect

from ser_core import Analyzer
from ser_core.pipeline.audio import cut, load_audio
from ser_core.reports.slides import slides


def test_an_upload_is_analysed(any_page, app, kids):
    page, result = any_page, kids.compare()
    upload(page, KIDS)
    expect(words(page)).to_have_text(KIDS_WORDS)
    expect(selected(page)).to_have_text(["Kids", "talking", "by", "door"])
    expect(page.locator(".verdict")).to_contain_text(f"“Kids talking by door” make up {result.selected_share:.0%} of")
    expect(page.locator("#transcript")).to_have_value(kids.transcript)
    assert_cards(page, result)
    page.wait_for_function("document.querySelector('.player audio').duration > 0")
    assert page.locator(".player audio").evaluate("a => a.duration") == pytest.approx(
        result.selected_audio.size / 16000, abs=0.001
    )
    assert all(url.startswith((app.address, "data:", "blob:")) for url in page.requests)


def test_the_controls_and_the_result_agree_as_on_the_command_line(any_page, kids, tmp_path):
    page, n = any_page, any_page.locator("#n")

    def type_n(text):
        n.press("ControlOrMeta+a")
        n.press("Delete")
        n.press_sequentially(text)

    press(page, "Kids by the door")
    expect(page.locator("#n-slider")).to_have_attribute("max", "6")
    for typed, chosen in (("2", ["Kids", "by"]), ("99", KIDS_WORDS)):
        type_n(typed)
        expect(selected(page)).to_have_text(chosen)
    for typed in ("", "2.5", "0"):
        type_n(typed)
        expect(page.locator("#message")).to_contain_text(
            f"n must be a whole number of at least 1, not {typed or chr(39)}"
        )
        expect(page.locator(".cards")).to_have_count(0)
    type_n("2")
    page.get_by_label("Unigram").check()
    expect(selected(page)).to_have_text(["talking", "door"])
    expect(page.locator("#message")).to_be_hidden()
    page.get_by_label("n-th word alone").check()
    expect(selected(page)).to_have_text(["door"])
    word = cut(kids.waveform, kids.words[2].start, kids.words[2].end)
    upload(page, write(tmp_path / "word.wav", [0] * 4000 + list(word) + [0] * 4000))
    expect(page.locator(".verdict")).to_contain_text("There is no word number 2")
    expect(n).to_have_value("2")


def test_a_wrong_transcript_leaves_no_result_and_text_stays_text(any_page):
    page = any_page
    upload(page, DATA / "symbols.flac")
    expect(page.locator(".verdict")).to_be_visible()
    correct(page, "Don't e-mail the café, because 50% of <b>NASA</b> =1+1")
    expect(words(page)).to_have_text(["Don't", "e-mail", "the", "café", "because", "50%", "of", "<b>NASA</b>", "=1+1"])
    expect(page.locator(".verdict")).to_contain_text("<b>NASA</b>")
    correct(page, "My hovercraft is full of eels")
    expect(page.locator("#message")).to_contain_text("does not match")
    expect(page.locator("#message")).to_be_in_viewport(ratio=1)
    expect(page.locator("#transcript")).to_have_value("My hovercraft is full of eels")
    expect(page.locator(".cards, #chart .xtick")).to_have_count(0)
    correct(page, "")
    expect(page.locator(".verdict")).to_be_visible()
    expect(page.locator("#message")).to_be_hidden()


def test_doubtful_words_are_marked(page):
    upload(page, KIDS)
    settle(page)
    correct(page, "Kids are whispering by the door")
    expect(words(page).nth(2)).to_have_text("whispering (?)")


def test_an_example_just_works_whatever_was_left_in_the_boxes(any_page):
    page = any_page
    page.get_by_label("Language").select_option("Russian")
    upload(page, PENGUIN)
    expect(page.locator("#message")).to_contain_text("set to Russian, but this sounds like English")
    page.locator("#transcript").fill("Never applied")
    press(page, "Kids by the door")
    expect(words(page)).to_have_text(KIDS_WORDS)
    expect(page.locator("#transcript")).to_have_value("Kids are talking by the door.")
    expect(page.get_by_label("Language")).to_have_value("en")


def test_bad_input_gets_a_hint_and_the_page_goes_on(page, tmp_path):
    press(page, "Analyse")
    expect(page.locator("#message")).to_contain_text("no audio yet")
    for name, (make, message) in BAD_FILES.items():
        upload(page, make(tmp_path / name))
        expect(page.locator("#message")).to_contain_text(message)
        press(page, "Kids by the door")
        expect(page.locator("#message")).to_be_hidden()
    upload(page, write(tmp_path / "видео 1.TXT", load_audio(PENGUIN), "mp4", "aac", video=True))
    expect(words(page).last).to_have_text("penguin")


def test_words_are_picked_and_heard_by_mouse_and_by_keyboard(any_page, kids):
    page = any_page
    upload(page, KIDS)
    bar(page, "Kids").click()
    expect(selected(page)).to_have_text(["talking", "by", "door"])
    expect(page.get_by_label("By hand")).to_be_checked()
    assert_cards(page, kids.choose([2, 3, 5]))
    page.get_by_title("Hear “talking”").click()
    heard = "d => Math.abs(document.querySelector('#word-player').duration - d) < 0.002"
    page.wait_for_function(heard, arg=kids.words[2].span.duration)

    page.get_by_label("By hand").focus()
    for key in ("Tab", "ArrowRight", "Space"):
        page.keyboard.press(key)
    expect(selected(page)).to_have_text(["are", "talking", "by", "door"])
    page.keyboard.press("Enter")
    page.wait_for_function(heard, arg=kids.words[1].span.duration)
    page.get_by_label("Top n words").check()
    expect(selected(page)).to_have_text(["Kids", "talking", "by", "door"])


def test_tabbing_through_the_page_changes_nothing_and_never_loses_the_focus(page):
    upload(page, KIDS)
    bar(page, "Kids").click()
    settle(page)
    page.requests.clear()
    page.locator("#transcript").focus()
    for _ in range(4):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.tagName") != "BODY"
    expect(selected(page)).to_have_text(["talking", "by", "door"])
    assert not [url for url in page.requests if url.endswith("/view")]


def test_explore_follows_the_controls_and_clears_for_a_new_clip(page):
    upload(page, KIDS)
    unfold(page, "Explore")
    steps = page.locator("#word-by-word .xtick text")
    expect(steps).to_have_text(["1. Kids", "2. by", "3. talking", "4. door", "5. are", "6. the"])
    expect(page.locator("#word-by-word .shapelayer path")).to_have_count(1)
    expect(page.locator("#valence-and-arousal")).to_contain_text("Derived from the class probabilities")
    expect(page.locator("#prosody .xtick text")).to_have_text(KIDS_WORDS)
    page.get_by_label("Unigram").check()
    expect(steps.first).to_have_text("1. talking")
    press(page, "A penguin in the fridge")
    assert "1. talking" not in steps.all_text_contents()
    settle(page)
    press(page, "Pin this take")
    expect(steps).to_have_count(11)
    expect(steps.last).to_be_visible()


def test_a_pin_keeps_its_picks_and_follows_the_model(any_page):
    page, other = any_page, Analyzer("paper-egemaps")
    upload(page, KIDS)
    bar(page, "Kids").click()
    settle(page)
    press(page, "Pin this take")
    upload(page, PENGUIN)
    expect(page.locator(".player").last).to_contain_text("“Kids are talking by the door”, picked by hand")
    expect(page.get_by_label("Top n words")).to_be_checked()
    unfold(page, "Model")
    page.get_by_label("paper-egemaps").check()
    expect(page.locator("#model-card")).to_contain_text(re.compile(r"eGeMAPS.*\d+ ± \d+%"))
    expect(page.locator("#chips")).to_contain_text("Model: paper-egemaps")
    assert_cards(page, other.analyze(PENGUIN).compare())
    pinned = other.analyze(KIDS).choose([2, 3, 5]).prediction.probabilities
    assert page.locator("#prediction span.pinned").all_inner_texts() == [f"{p:.0%}" for p in pinned.values()]
    press(page, "Unpin")
    expect(page.locator(".player")).to_have_count(1)


def test_a_labelled_voice_keeps_its_truth_its_sentence_and_its_name(page, tmp_path):
    page.locator("#real-voices").get_by_role("button", name="happy").click()
    settle(page)
    name = page.locator("#clip-name").inner_text()
    press(page, "Pin this take")
    unfold(page, "Model")
    page.get_by_label("paper-egemaps").check()
    settle(page)
    expect(page.locator("#notes")).to_contain_text(re.compile(r"labelled happy, by speaker s\d.*not trained on"))
    is_right = page.locator("#baseline .top").inner_text().startswith("happy")
    expect(page.locator("#baseline .answer")).to_contain_text(f"{'right' if is_right else 'wrong'}: labelled happy")
    unfold(page, "Export")
    exported = json.loads(download(page, "JSON", tmp_path).read_text())
    assert (exported["file"], exported["transcript"]) == (name, "Kids are talking by the door.")


def test_the_plain_take_calibrates_and_stands_pinned_beside_the_acted_one(page, app, chromium):
    def record(button):
        press(page, button)
        expect(page.locator("#record")).to_have_text("Stop")
        page.wait_for_timeout(4200)
        press(page, "Stop")
        expect(words(page).last).to_have_text("penguin")

    page.evaluate("""() => {
        const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = async (wanted) => {
            const stream = await open(wanted);
            window.settings = stream.getTracks()[0].getSettings();
            return stream;
        };
    }""")
    record("Record it plainly")
    expect(page.locator("#prompt")).to_contain_text("Now say it sounding")
    record("Record")
    expect(page.locator("#chips")).to_contain_text("Calibrated to your plain take")
    expect(page.locator("#baseline span.pinned")).to_have_count(7)
    settings = page.evaluate("window.settings")
    assert not (settings["autoGainControl"] or settings["noiseSuppression"] or settings["echoCancellation"])
    page.locator("#calibration-chip").click()
    press(page, "Skip")
    expect(page.locator("#record")).to_have_text("Record")


def test_a_plain_take_that_is_too_short_calibrates_nothing(page):
    """Not in Firefox, which records nothing on a machine without a sound device."""
    press(page, "Record it plainly")
    expect(page.locator("#record")).to_have_text("Stop")
    page.wait_for_timeout(300)
    press(page, "Stop")
    expect(page.locator("#message")).to_contain_text("Not calibrated.")
    expect(page.locator("#record")).to_have_text("Record it plainly")
    expect(page.locator("#chips button:visible")).to_have_count(0)


def test_calibration_belongs_to_one_visitor_and_is_not_applied_to_examples(page, app, chromium, analyzer, kids):
    page.locator("#calibration-file").set_input_files(PENGUIN)
    upload(page, KIDS)
    assert_cards(page, kids.with_voice(analyzer.calibrate(PENGUIN)).compare())
    with visiting(chromium, app.address) as other:
        upload(other, KIDS)
        assert_cards(other, kids.compare())
    press(page, "Kids by the door")
    assert_cards(page, kids.compare())
    expect(page.locator("#chips")).to_contain_text("not applied to examples")


@pytest.mark.parametrize(("host", "hint"), [("127.0.0.1", "microphone is blocked"), ("laptop.test", "only over HTTPS")])
def test_without_a_microphone_upload_still_works(launch, app, host, hint):
    with (
        launch("--deny-permission-prompts", "--host-resolver-rules=MAP laptop.test 127.0.0.1") as browser,
        visiting(browser, app.address.replace("127.0.0.1", host)) as page,
    ):
        press(page, "Record it plainly")
        expect(page.locator("#message")).to_contain_text(hint)
        upload(page, KIDS)
        expect(words(page)).to_have_text(KIDS_WORDS)
        expect(page.locator("#message")).to_be_hidden()


def test_a_long_recording_is_seen_and_exported_by_utterance(page, two_sentences, tmp_path):
    upload(page, two_sentences)
    expect(words(page)).to_have_count(14)
    page.locator("#timeline .point").first.click(force=True)
    expect(words(page)).to_have_count(8)
    page.get_by_label("Utterance", exact=True).select_option(index=2)
    expect(words(page)).to_have_text(KIDS_WORDS)
    bar(page, "are").click()
    settle(page)
    unfold(page, "Export")
    expect(page.locator("#export-scope")).to_contain_text("the utterance on show")
    file = download(page, "JSON", tmp_path)
    exported = json.loads(file.read_text())
    assert (file.name, exported["transcript"]) == ("two-utterance-2.json", "Kids are talking by the door.")
    assert [word["text"] for word in exported["words"] if word["selected"]] == selected(page).all_text_contents()
    assert page.locator("#prediction .top").inner_text().startswith(exported["prediction"]["label"])


def test_saved_things_stand_alone(chromium, app, kids, tmp_path):
    with visiting(chromium, app.address, viewport={"width": 500, "height": 800}) as page:
        upload(page, PENGUIN)
        settle(page)
        press(page, "Pin this take")
        upload(page, KIDS)
        unfold(page, "Export")
        buttons = ("JSON", "CSV", "TextGrid", "WAV", "Report", "the chart as SVG", "the chart as PNG")
        as_json, *_, report, svg, png = (download(page, button, tmp_path) for button in buttons)
        assert json.loads(as_json.read_text()) == kids.compare().to_dict() | {"file": KIDS.name}
        assert (svg.name, png.read_bytes()[:4]) == (f"{KIDS.stem}-words.svg", b"\x89PNG")
        assert all(part in svg.read_text() for part in ('width="1280" height="720"', "top 4 by surprisal", "talking"))
        page.context.set_offline(True)
        page.requests.clear()
        page.goto(report.as_uri())
        expect(page.locator(".figure").first.locator(".xtick text")).to_have_text(KIDS_WORDS)
        expect(page.locator("body > h2")).to_have_text(
            ["Pinned take", "Word by word", "Pitch and loudness", "Valence and arousal"]
        )
        expect(page.locator("#baseline span.pinned")).to_have_count(7)
        assert all(url.startswith(("file:", "data:")) for url in page.requests)


def test_the_results_tab_is_stepped_through_and_has_its_tables_on_request(any_page, app, tmp_path):
    page = any_page
    page.set_viewport_size({"width": 1280, "height": 720})
    page.get_by_role("tab", name="Results").click()
    expect(page.locator("#source")).to_contain_text("Kakouros (2025)")
    for slide in slides():
        expect(page.locator("#finding")).to_have_text(slide.sentence)
        expect(page.locator("#slide-chart")).to_contain_text(slide.lines[-1].name)
        expect(page.locator("#slide-chart")).to_be_in_viewport(ratio=1)
        sizes = page.locator("#slide-chart text").evaluate_all(
            "all => all.map((text) => parseFloat(text.style.fontSize))"
        )
        assert min(sizes) >= 24
        page.keyboard.press("PageDown")
    if page.context.browser.browser_type.name == "chromium":  # Firefox's driver reports no downloads
        saved = download(page, "the slide as SVG", tmp_path)
        assert (saved.name, slide.sentence in saved.read_text()) == ("what-it-means.svg", True)
    unfold(page, "all the tables")
    expect(page.locator("#accuracy .legend")).to_contain_text("Last words")
    page.get_by_label("eGeMAPS (Table 2)").check()
    expect(page.locator("#tables")).to_contain_text("(54.2)")
    expect(page.locator("#confusions")).to_contain_text("egemaps: Whole file")
    assert all(url.startswith((app.address, "data:", "blob:")) for url in page.requests)
