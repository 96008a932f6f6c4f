"""That the page shows what its controls say, whatever happens meanwhile."""

import hashlib
import json
import random
import re
from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest
from browser import (
    assert_cards,
    bar,
    correct,
    press,
    selected,
    serving,
    settle,
    unfold,
    upload,
    visiting,
    words,
)
from media import COFFEE, KIDS, KIDS_WORDS, PENGUIN, SPREADSHEET, silence
from playwright.sync_api import expect
from services import free_port

from ser_core import Analyzer
from ser_core.inference.checkpoints import cache_folder
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.classifier import Classifier


@pytest.mark.parametrize("action", ["Kids by the door", "Clear", "Live mode"])
def test_the_latest_action_wins_and_the_abandoned_work_stops(page, talk, action):
    upload(page, talk)
    expect(page.locator("#progress")).to_contain_text(re.compile(r"Transcribing: \d+ of \d+"))
    press(page, action)
    if action == "Live mode":
        expect(page.locator("#listening")).to_have_text("Hearing speech")
        expect(words(page).last).to_have_text("penguin")
        press(page, "Stop live mode")
    settle(page)
    expect(words(page)).to_have_count({"Kids by the door": 6, "Clear": 0, "Live mode": 11}[action])
    status = next(url for url in page.requests if "/status" in url)
    page.wait_for_function("async (url) => !(await (await fetch(url)).json()).busy", arg=status)
    assert page.request.get(status).json()["progress"] is None
    expect(page.locator("#progress")).to_be_hidden()


def test_a_change_of_n_does_not_start_a_transcription_again(page, talk):
    upload(page, talk)
    expect(page.locator("#progress")).to_contain_text(re.compile(r"Transcribing: [3-9] of"))
    status = next(url for url in page.requests if "/status" in url)
    before = page.request.get(status).json()["progress"][1]
    page.locator("#n").fill("2")
    for _ in range(10):
        page.wait_for_timeout(100)
        assert page.request.get(status).json()["progress"][1] >= before


def test_it_carries_on_through_a_restart_of_the_server(chromium, tmp_path):
    analyzer, port = Analyzer("paper-egemaps"), free_port()
    expected = analyzer.analyze(KIDS, voice=analyzer.calibrate(COFFEE))
    with ExitStack() as server:
        app = server.enter_context(serving(tmp_path, port=port))
        with visiting(chromium, app.address) as page:
            unfold(page, "Model")
            page.get_by_label("paper-egemaps").check()
            page.locator("#calibration-file").set_input_files(COFFEE)
            upload(page, PENGUIN)
            settle(page)
            press(page, "Pin this take")
            upload(page, KIDS)
            assert_cards(page, expected.compare())
            server.close()
            page.locator("#n").fill("2")
            expect(page.locator("#connection")).to_contain_text("connection is lost")
            expect(page.locator("#drawn")).to_have_css("opacity", "0.35")
            server.enter_context(serving(tmp_path, port=port))
            assert_cards(page, expected.compare(n=2))
            expect(page.locator(".player").last).to_contain_text("I opened the door")
            expect(page.locator("#connection")).to_be_hidden()


def test_it_carries_on_when_the_network_drops_and_the_server_forgets(page, kids, app):
    upload(page, KIDS)
    settle(page)
    visitor = next(url for url in page.requests if "/status" in url).partition("?")[2]
    browser = page.context.new_cdp_session(page)
    browser.send("Page.setWebLifecycleState", {"state": "frozen"})  # as a tab that is hidden for long
    page.request.post(f"{app.address}/page/leave?{visitor}")  # what the server then does by itself
    browser.send("Page.setWebLifecycleState", {"state": "active"})
    page.context.set_offline(True)
    page.locator("#n").fill("2")
    expect(page.locator("#connection")).to_be_visible()
    page.context.set_offline(False)
    assert_cards(page, kids.compare(n=2))


@pytest.mark.parametrize("loss", ["dropped", "never arrives"])
def test_a_tap_selects_a_word_even_if_its_answer_is_lost(chromium, app, kids, loss):
    with visiting(
        chromium, app.address, has_touch=True, is_mobile=True, viewport={"width": 390, "height": 844}
    ) as page:
        upload(page, KIDS)
        settle(page)
        page.route("**/page/view", lambda route: route.fetch() and loss == "dropped" and route.abort(), times=1)
        bar(page, "are").tap()
        expect(selected(page)).to_have_text(["Kids", "are", "talking", "by", "door"])
        assert_cards(page, kids.choose([0, 1, 2, 3, 5]))


def test_live_mode_follows_the_controls_and_keeps_the_talk_and_the_open_sentence(launch, app):
    speech = np.concatenate([silence(0.5), load_audio(KIDS), silence(1), load_audio(PENGUIN), silence(8)])
    with launch("--use-fake-ui-for-media-stream", microphone=speech) as browser, visiting(browser, app.address) as page:
        listed = page.locator("#utterance option").filter(has_text=" s: ")
        press(page, "Once upon a time")
        page.route("**/page/live*", lambda route: route.fetch() and route.abort(), times=2)
        press(page, "Live mode")
        expect(page.locator("#clip-name")).to_have_text("The live talk")
        page.get_by_label("Language").select_option("English")
        expect(listed).to_contain_text(["Kids are", "I opened the door"])
        expect(words(page).last).to_have_text("penguin")
        press(page, "Stop live mode")

        page.get_by_label("Utterance", exact=True).select_option(index=2)
        expect(page.locator("#transcript")).to_have_value("Kids are talking by the door.")
        correct(page, "Kids are walking by the door.")
        expect(words(page).nth(2)).to_contain_text("walking")
        visitor = next(url for url in page.requests if "/status" in url).partition("?")[2]
        page.request.post(f"{app.address}/page/leave?{visitor}")
        press(page, "Resume live mode")  # the microphone's file goes round
        expect(listed).to_contain_text(["Kids are walking", "I opened the door", "door"])
        expect(words(page).nth(2)).to_contain_text("walking")
        press(page, "Stop live mode")

        unfold(page, "Model")
        page.get_by_label("paper-egemaps").check()
        page.locator("#n").fill("1")
        page.get_by_label("Utterance", exact=True).select_option(index=3)
        settle(page)
        uncalibrated = page.locator("#baseline").inner_text()
        page.locator("#calibration-file").set_input_files(COFFEE)
        expect(page.locator("#baseline")).not_to_have_text(uncalibrated, use_inner_text=True)
        settle(page)
        start = float(listed.nth(1).get_attribute("value"))
        blocks = page.evaluate(
            """(start) => document.querySelector("#timeline .figure").data.flatMap(
                ({ name, y, base }) => y.filter((_, i) => base[i] === start).map((row) => [row, name]))""",
            start,
        )
        cards = {"Selected": "#prediction", "Whole": "#baseline"}
        labels = {row: page.locator(f"{card} .top span").first.inner_text() for row, card in cards.items()}
        assert dict(blocks) == labels
        assert page.evaluate("document.querySelector('#chart .figure').data[2].x[0]") == pytest.approx(start, abs=0.2)


def test_live_mode_goes_on_in_a_new_recording_when_one_is_full_and_keeps_the_last(launch, app):
    with launch("--use-fake-ui-for-media-stream") as browser, visiting(browser, app.address) as page:
        setup = page.request.get(f"{app.address}/page/setup").json()
        setup["limits"]["minutes"] = 0.1
        page.route("**/page/setup", lambda route: route.fulfill(json=setup))
        page.reload()
        settle(page)
        press(page, "Live mode")
        expect(page.locator("#message")).to_contain_text("a new one has begun")
        expect(page.locator("#live")).to_have_text("Stop live mode")
        press(page, "The other part of the talk")
        expect(words(page).last).to_have_text("penguin")


def test_live_mode_does_not_hear_the_pages_own_sound(launch, app):
    speech = np.concatenate([silence(1), load_audio(SPREADSHEET), silence(2), load_audio(KIDS), silence(60)])
    with launch("--use-fake-ui-for-media-stream", microphone=speech) as browser, visiting(browser, app.address) as page:
        page.evaluate("""() => {
            const player = document.querySelector("#word-player");
            Object.defineProperty(player, "paused", { value: false, configurable: true });
            const stopSoon = () => setTimeout(() => delete player.paused, 4300);
            document.querySelector("#live").addEventListener("click", stopSoon);
        }""")
        press(page, "Live mode")
        expect(words(page)).to_have_text(KIDS_WORDS)
        expect(page.locator("#moments")).to_be_hidden()


def test_after_hundreds_of_random_actions_the_page_shows_what_python_gives(page, analyzer, two_sentences):
    rng, files = random.Random(0), {file.name: file for file in (KIDS, PENGUIN, COFFEE, two_sentences)}
    analyzers = {"default": analyzer, "paper-egemaps": Analyzer("paper-egemaps")}
    analysed = cache(lambda model, file: analyzers[model].analyze(file))

    def click(selector):
        """At once, without waiting for any answer."""
        script = "(all, at) => all[Math.floor(at * all.length)]?.click()"
        return lambda: page.locator(selector).evaluate_all(script, rng.random())

    def open_utterance():
        script = """(select, at) => {
            if (!select.offsetWidth) return;
            select.selectedIndex = Math.floor(at * select.length);
            select.dispatchEvent(new Event("change"));
        }"""
        page.locator("#utterance").evaluate(script, rng.random())

    actions = [
        (2, lambda: upload(page, rng.choice(list(files.values())))),
        (1, click("#synthetic-voices button:not(:nth-child(3))")),
        (1, lambda: page.locator("#calibration-file").set_input_files(COFFEE)),
        (3, lambda: page.locator("#n").fill(str(rng.randint(1, 9)))),
        (3, click("#metric input, #mode input")),
        (4, click("#chart .bars button")),
        (2, click("#pin, #chips button:not([hidden]), #explorer summary, #analyse")),
        (1, click("#model input:not([value='paper-wav2vec2'])")),
        (3, open_utterance),
        (2, lambda: settle(page)),
    ]
    upload(page, two_sentences)
    for _ in range(15):
        for action in rng.choices([action for _, action in actions], [weight for weight, _ in actions], k=20):
            action()
        settle(page)
        metric, mode, model = (page.locator(f"#{name} :checked").input_value() for name in ("metric", "mode", "model"))
        is_calibrated = page.locator("#calibration-chip").inner_text().startswith("Calibrated to")
        voice = analysed(model, COFFEE).as_voice() if is_calibrated else None
        analysis = analysed(model, files[page.locator("#clip-name").inner_text()]).with_voice(voice)
        if page.locator("#utterance").is_visible() and (
            place := page.locator("#utterance").evaluate("s => s.selectedIndex")
        ):
            analysis = analysis.utterance(place - 1)
        pressed = page.locator("#chart .bars button").evaluate_all("all => all.map((b) => b.ariaPressed === 'true')")
        if mode == "manual":
            result = analysis.choose(np.flatnonzero(pressed).tolist(), metric)
        else:
            result = analysis.compare(metric, int(page.locator("#n").input_value()), mode)
        assert pressed == [word.selected for word in result.words]
        assert selected(page).all_text_contents() == [word.text for word in result.words if word.selected]
        assert_cards(page, result)


STAND_IN = """
import json, os, sys
from ser_core.cli import main
from ser_core.corpora import download

download.SOURCES[download.EXAMPLES] = download.Source(*json.loads(os.environ["STAND_IN"]))
sys.exit(main(sys.argv[1:]))
"""


def test_real_voices_are_fetched_by_a_button(chromium, publisher, tmp_path, kids):
    name, content = "1005_DFA_ANG_XX.wav", KIDS.read_bytes()
    source = json.dumps([publisher.address, {name: hashlib.sha256(content).hexdigest()}, ""])
    (tmp_path / "networks").symlink_to(cache_folder() / "networks")
    settings = {"STAND_IN": source, "SER_CACHE": str(tmp_path)}
    with serving(tmp_path, program=("-c", STAND_IN), **settings) as app, visiting(chromium, app.address) as page:
        (publisher.folder / name).write_bytes(b"another file")
        page.locator("#fetch").click()
        expect(page.locator("#message")).to_have_text(
            re.compile(r"^The server could not download the real voices[^/`]*$")
        )
        (publisher.folder / name).write_bytes(content)
        page.locator("#fetch").click()
        press(page, "angry")
        expect(page.locator("#transcript")).to_have_value("Don't forget a jacket.")
        expect(page.locator("#fetch")).to_be_hidden()


def test_visitors_are_not_shown_the_servers_troubles(chromium, tmp_path):
    bare = {"HF_HUB_CACHE": str(tmp_path), "SER_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    with serving(tmp_path, **bare) as app, visiting(chromium, app.address) as page:
        press(page, "Kids by the door")
        expect(page.locator("#message")).to_contain_text("could not load its models")
        assert not re.search(r"Error|`|/", page.locator("#alerts").inner_text())
    assert "ser prepare" in app.log.read_text()


def test_a_model_with_long_labels_that_cannot_be_calibrated(tmp_path, chromium, analyzer):
    card, weights = analyzer.classifier.card, dict(analyzer.classifier.weights)
    del weights["neutral"]
    Classifier(card | {"labels": ["embarrassment", *card["labels"][1:]]}, weights).save(tmp_path / "mine")
    with serving(tmp_path, "--model", str(tmp_path / "mine")) as app, visiting(chromium, app.address) as page:
        expect(page.locator("#record")).to_have_text("Record")
        upload(page, KIDS)
        label = page.locator("#baseline .chance.top > :first-child")
        expect(label).to_have_text("embarrassment")
        assert label.evaluate("label => label.scrollWidth <= label.clientWidth")
        page.locator("#model-chip").click()
        expect(page.locator("#record")).to_have_text("Record it plainly")
