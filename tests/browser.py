"""The running app, and browsers to visit it with."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from media import PENGUIN, silence, write
from playwright.sync_api import expect, sync_playwright
from services import free_port

from ser_core.pipeline.audio import load_audio

expect.set_options(timeout=120_000)  # a limit for a page that is stuck, which a slow machine must not reach

PROJECTOR = {"width": 1920, "height": 1080}


@contextmanager
def serving(folder, *arguments, port=None, program=("-m", "ser_core.cli"), **environment):
    port, log = port or free_port(), folder / "log"
    command = [sys.executable, *program, "app", "--port", str(port), *arguments]
    with log.open("w") as output:
        server = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | {"TMPDIR": str(folder)} | environment
        )
    try:
        while server.poll() is None and f"The page is at http://127.0.0.1:{port}" not in log.read_text():
            time.sleep(0.2)
        assert server.poll() is None, log.read_text()
        yield SimpleNamespace(
            address=f"http://127.0.0.1:{port}", uploads=next(folder.glob("ser-uploads-*")), process=server, log=log
        )
    finally:
        server.terminate()
        server.wait(30)
    assert "Traceback" not in log.read_text(), log.read_text()
    assert "talking" not in log.read_text()
    assert not list(folder.glob("ser-uploads-*"))


@pytest.fixture(scope="session")
def hub():
    """Stands in for a dead network: it takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.setblocking(False)
        yield SimpleNamespace(socket=silent, address=f"http://127.0.0.1:{silent.getsockname()[1]}")


@pytest.fixture(scope="session")
def app(analyzer, lab, hub, tmp_path_factory):
    """Every test of the page runs offline, and behind a proxy that is dead too."""
    analyzer.warm_up()
    folder = tmp_path_factory.mktemp("app")
    offline = {"HF_ENDPOINT": hub.address, "http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}
    with serving(folder, "--examples", str(lab), **offline, SER_FORGET_SECONDS="12") as running:
        yield running
    with pytest.raises(BlockingIOError):
        hub.socket.accept()


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def launch(playwright, tmp_path_factory):
    executable = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not executable:
        pytest.skip("needs Chromium or Chrome on the PATH")

    def browser(*flags, microphone=None):
        speech = np.concatenate([silence(0.5), load_audio(PENGUIN), silence(20)]) if microphone is None else microphone
        file = write(tmp_path_factory.mktemp("microphone") / "speech.wav", speech, codec="pcm_s16le", rate=48_000)
        fake = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={file}"]
        return playwright.chromium.launch(executable_path=executable, args=[*fake, *flags])

    return browser


@pytest.fixture(scope="module")
def chromium(launch):
    with launch("--use-fake-ui-for-media-stream") as browser:
        yield browser


@pytest.fixture(scope="module")
def firefox(playwright):
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if not executable:
        pytest.skip("needs Firefox on the PATH")
    microphone = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
    with playwright.firefox.launch(
        channel="moz-firefox", executable_path=executable, firefox_user_prefs=microphone
    ) as browser:
        yield browser


@contextmanager
def visiting(browser, address, **settings):
    page, faults = browser.new_page(**{"viewport": PROJECTOR} | settings), []
    page.requests = []
    page.on("request", lambda request: page.requests.append(request.url))
    page.on("pageerror", lambda fault: faults.append(fault))
    try:
        page.goto(address)
        expect(page.locator("body:not([inert])")).to_be_attached()
        settle(page)
        yield page
    finally:
        page.close()
    assert not faults


@pytest.fixture
def page(chromium, app):
    with visiting(chromium, app.address) as page:
        yield page


@pytest.fixture(params=["chromium", "firefox"])
def any_page(request, app):
    with visiting(request.getfixturevalue(request.param), app.address) as page:
        yield page


def settle(page):
    """Wait until what is drawn is the answer to the controls."""
    expect(page.locator("#drawn")).to_have_attribute("aria-busy", "false")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def unfold(page, summary):
    page.locator("summary", has_text=summary).click()


def upload(page, path):
    page.locator("#file").set_input_files(path)


def words(page):
    return page.locator("#chart .xtick text")


def selected(page):
    return page.locator("#chart .xtick text tspan")


def bar(page, word):
    return page.locator("#chart .bars").get_by_role("button", name=word, exact=True)


def correct(page, text):
    page.locator("#transcript").fill(text)
    page.locator("#transcript").press("Enter")


def assert_cards(page, result):
    settle(page)
    for name in ("prediction", "baseline"):
        prediction = getattr(result, name)
        expected = [f"{chance:.0%}" for chance in prediction.probabilities.values()] if prediction else []
        assert page.locator(f"#{name} span.now").all_inner_texts() == expected


def download(page, button, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    started.value.save_as(file := folder / started.value.suggested_filename)
    return file
