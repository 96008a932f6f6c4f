"""The running app in Chromium, for the benchmarks."""

import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

SER = [sys.executable, "-u", "-m", "ser_core.cli"]


@contextmanager
def serve() -> Iterator[tuple[str, int]]:
    """The app's address and its process id."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([*SER, "app", "--port", str(port)], stdout=subprocess.PIPE) as server:
        try:
            next(line for line in server.stdout or [] if b"The page is at" in line)
            yield f"http://127.0.0.1:{port}", server.pid
        finally:
            server.terminate()


@contextmanager
def open_page(flags: Sequence[str] = ()) -> Iterator[tuple[Page, int]]:
    """The page once the models are loaded, and the server's process id."""
    with serve() as (address, process), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(address)
        page.locator("body:not([inert])").wait_for()
        page.wait_for_timeout(2000)
        page.locator("#status").wait_for(state="hidden", timeout=120_000)
        yield page, process


def microphone_flags(file: Path) -> list[str]:
    fake = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    return [*fake, f"--use-file-for-fake-audio-capture={file}"]


def resident_mb(process: int) -> float:
    return int(Path(f"/proc/{process}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024
