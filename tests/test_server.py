"""The API, and what keeps visitors apart, private and in turn."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import gradio as gr
import httpx
import pytest
from browser import serving
from gradio.state_holder import StateHolder
from gradio_client import Client, handle_file
from media import COFFEE, KIDS, PENGUIN, silence, write
from services import free_port, standing_in

from ser_core.ui import gradio_internals, privacy, server, turns, visitors


def client(app):
    return Client(app.address, verbose=False, analytics_enabled=False)


def sent(app, file):
    [path] = httpx.post(f"{app.address}/gradio_api/upload", files={"files": file.read_bytes()}).json()
    return {"path": path, "meta": {"_type": "gradio.FileData"}}


def test_starting_prints_no_librarys_warning(app):
    assert "Warning" not in app.log.read_text().partition("The page is at")[0]


def test_the_api_returns_the_command_lines_json(app, kids, tmp_path):
    visitor = client(app)
    assert list(visitor.view_api(return_format="dict")["named_endpoints"]) == ["/analyze"]
    answer = visitor.predict(handle_file(KIDS), "", "", "rank", 20, "top", api_name="/analyze")
    assert answer == kids.compare("rank", 20).to_dict() | {"file": KIDS.name}
    assert visitor.predict(audio=handle_file(KIDS), api_name="/analyze")["n"] == 4
    for n in (1.5, True):
        assert "whole number" in visitor.predict(handle_file(KIDS), n=n, api_name="/analyze")["error"]
    body = json.dumps({"data": [sent(app, KIDS), "", "", "", float("nan"), "top"]})
    call = httpx.post(
        f"{app.address}/gradio_api/call/analyze", content=body, headers={"Content-Type": "application/json"}
    )
    assert "whole number" in httpx.get(f"{app.address}/gradio_api/call/analyze/{call.json()['event_id']}").text
    quiet = visitor.predict(handle_file(write(tmp_path / "quiet.wav", silence(1))), api_name="/analyze")
    assert quiet["error"].startswith("No speech found")


def test_visitors_at_once_each_get_their_own_result(app, analyzer):
    clips, visitor = [KIDS, PENGUIN, COFFEE] * 3, client(app)
    jobs = [visitor.submit(handle_file(clip), api_name="/analyze") for clip in clips]
    expected = {clip: analyzer.analyze(clip).compare().to_dict() | {"file": clip.name} for clip in set(clips)}
    assert [job.result() for job in jobs] == [expected[clip] for clip in clips]


def test_a_visitor_cannot_have_a_file_read_or_an_address_fetched(app, hub):
    for path in (str(KIDS), f"{app.uploads}/../log", f"{hub.address}/clip.wav"):
        file = {"path": path, "meta": {"_type": "gradio.FileData"}}
        for data in ([file, "", "", "", 4, "top"], [None, file, "", "", 4, "top"]):
            answer = httpx.post(f"{app.address}/gradio_api/call/analyze", json={"data": data})
            assert (answer.status_code, "Upload the file" in answer.text) == (403, True)
        assert httpx.get(f"{app.address}/gradio_api/file={path}").status_code == 403
    assert "fetches no addresses" in httpx.get(f"{app.address}/gradio_api/file={hub.address}").text


def test_uploads_and_answers_are_soon_deleted(tmp_path, kids):
    with serving(tmp_path, SER_FORGET_SECONDS="2") as app:
        page, state = f"{app.address}/page", {"visitor": "v", "number": 1, "take": {"audio": "a"}}
        httpx.put(f"{page}/audio?visitor=v&audio=a", content=KIDS.read_bytes()).raise_for_status()
        assert not list(app.uploads.glob("[!.]*"))
        assert httpx.post(f"{page}/view", json=state | {"visitor": "another"}).json() == {"missing": "a"}
        assert client(app).predict(handle_file(KIDS), api_name="/analyze")["transcript"] == kids.transcript
        (app.uploads / "interrupted").write_bytes(b"half an upload")
        deadline = time.monotonic() + 60
        while list(app.uploads.glob("[!.]*")) and time.monotonic() < deadline:
            time.sleep(0.2)
        assert not list(app.uploads.glob("[!.]*"))
        assert httpx.post(f"{page}/view", json=state).json() == {"missing": "a"}


COUNTING = """
import os, signal
from pathlib import Path
from ser_core.cli import run_and_exit
from ser_core.pipeline import segments

def counted(*given, transcribe=segments.Segment.transcribe):
    with Path(os.environ["TMPDIR"], "segments").open("a") as log:
        log.write(".")
    return transcribe(*given)

segments.Segment.transcribe = counted
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # as in a terminal, even if the tests run under nohup
run_and_exit()
"""


def test_work_stops_when_its_caller_hangs_up_and_a_folders_path_stays_private(tmp_path, analyzer, talk):
    analyzer.classifier.save(model := tmp_path / "secret" / "mine")
    with serving(tmp_path, "--model", str(model), program=("-c", COUNTING)) as app:
        assert client(app).predict(handle_file(KIDS), api_name="/analyze")["model"] == "mine/"
        assert "secret" not in httpx.get(f"{app.address}/page/setup").text
        log, call = tmp_path / "segments", f"{app.address}/gradio_api/call/analyze"
        event = httpx.post(call, json={"data": [sent(app, talk), "", "", "", 4, "top"]}).json()["event_id"]
        with httpx.stream("GET", f"{call}/{event}", timeout=60):
            while log.stat().st_size < 6:
                time.sleep(0.1)
        done = 0
        while done < (done := log.stat().st_size):
            time.sleep(3)
        assert done < 20  # of about fifty
        app.process.send_signal(signal.SIGHUP)
        assert app.process.wait(30) == 130


def test_a_killed_apps_uploads_go_at_the_next_start_and_a_running_apps_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (abandoned := tmp_path / "ser-uploads-killed").mkdir()
    for name in (privacy.LOCK, "voice.wav"):
        (abandoned / name).touch()
    with privacy.upload_folder() as running:
        privacy.delete_uploads(running, -1)
        with privacy.upload_folder() as second:
            assert set(tmp_path.iterdir()) == {running, second}
    assert not list(tmp_path.iterdir())


def test_a_chore_that_fails_stops_no_other(capsys):
    done = []
    server.clean_up([lambda _: 1 / 0, done.append], 60)
    assert done == [60]
    assert "cleaning up failed" in capsys.readouterr().err


def test_gradio_still_keeps_its_callers_where_they_are_forgotten_from():
    holder = StateHolder()
    holder.set_blocks(gr.Blocks())
    assert holder["caller"]
    gradio_internals.forget_callers(SimpleNamespace(state_holder=holder), -1)
    assert "caller" not in holder


def test_an_outdated_request_is_dropped_and_audio_that_is_no_longer_named_is_deleted(app):
    page, state = f"{app.address}/page", {"visitor": "w", "number": 5, "take": {"audio": "a"}}
    httpx.put(f"{page}/audio?visitor=w&audio=a", content=KIDS.read_bytes())
    first, again = (httpx.post(f"{page}/view", json=state, timeout=60).json() for _ in range(2))
    assert first == again
    assert httpx.post(f"{page}/view", json=state | {"number": 4}).json() == {"outdated": True}
    assert httpx.post(f"{page}/view", json=state | {"number": 6, "take": None}).json() == {}
    assert httpx.post(f"{page}/view", json=state | {"number": 7}).json() == {"missing": "a"}


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(visitors, "MAX_CACHED_BYTES", 3 * silence(1).nbytes)
    cache = visitors.Visitors()
    for name in "abcdef":
        with cache.serving(name) as visitor:
            visitor.recordings["audio"] = visitors.Recording(silence(1))
    assert [name for name in "abcdef" if cache.find(name)] == list("cdef")


def test_on_zero_gpu_the_app_reports_a_gpu_function_and_needs_no_quota(tmp_path, kids):
    asked = []

    class Platform(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_POST

    with standing_in(Platform) as address:
        settings = {
            "SPACES_ZERO_DEVICE_API_URL": address,
            "ZEROGPU_OFFLOAD_DIR": str(tmp_path / "offload"),  # which spaces empties
        }
        with serving(tmp_path, SPACES_ZERO_GPU="true", **settings) as app:
            assert (
                client(app).predict(handle_file(KIDS), api_name="/analyze")["baseline"]
                == kids.compare().baseline.to_dict()
            )
    assert any("startup-report" in path for path in asked)
    assert not any("schedule" in path for path in asked)


def test_without_network_or_models_the_message_says_what_to_run(tmp_path):
    bare = {"HF_HOME": str(tmp_path), "SER_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    command = [sys.executable, "-m", "ser_core.cli", "analyze", str(KIDS), "--json"]
    done = subprocess.run(
        command, env=os.environ | bare | {"HF_HUB_CACHE": str(tmp_path)}, capture_output=True, text=True
    )
    assert "run `ser prepare`" in json.loads(done.stdout)["error"]


def test_a_mirror_works_when_set_after_the_import_and_with_timeouts_of_years(tmp_path):
    config = b'{"model_type": "whisper"}'

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"ETag": "1" * 40, "X-Repo-Commit": "2" * 40, "Content-Length": len(config)}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(config)

    program = (
        "import json, os, sys; from ser_core.inference import checkpoints; os.environ |= json.loads(sys.argv[1]); "
        "print(checkpoints.checkpoint_config('lab/encoder'))"
    )
    with standing_in(Mirror) as address:
        settings = {
            "HF_ENDPOINT": address,
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
            "HF_HUB_DOWNLOAD_TIMEOUT": "1500000000",
        }
        offline = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
        command = [sys.executable, "-c", program, json.dumps(settings)]
        printed = subprocess.check_output(command, env=offline, text=True)
    assert "whisper" in printed


def test_a_short_clip_gets_in_between_the_utterances_of_long_ones():
    line, finished, started = turns.Turns(), threading.Event(), threading.Semaphore(0)

    def long_upload():
        with line.take() as hooks:
            started.release()
            for _ in hooks.with_progress("", range(10_000)):
                if finished.wait(0.001):
                    return True
        return False

    with ThreadPoolExecutor() as pool:
        uploads = [pool.submit(long_upload) for _ in range(turns.AT_ONCE + 1)]
        assert all(started.acquire(timeout=30) for _ in uploads)
        with line.take():
            finished.set()
    assert all(upload.result() for upload in uploads)


def test_a_full_line_is_refused_politely(monkeypatch):
    monkeypatch.setattr(turns, "MAX_IN_LINE", turns.AT_ONCE)
    line = turns.Turns()
    with ExitStack() as others:
        for _ in range(turns.AT_ONCE):
            others.enter_context(line.take())
        with pytest.raises(turns.Busy, match="Please try again"), line.take():
            pass
    assert not line.line
