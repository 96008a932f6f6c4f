"""The requests that the page makes. None depends on an earlier one, except to save time."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from ser_core.analysis import Analyzer
from ser_core.errors import CheckpointError, InputError
from ser_core.output import tell
from ser_core.pipeline.audio import MAX_MEGABYTES, MAX_MINUTES, TOO_LARGE, cut, from_pcm, read_audio
from ser_core.pipeline.languages import LANGUAGE_NAMES
from ser_core.reports import exports
from ser_core.reports.cards import CARDS_STYLE, wav
from ser_core.reports.charts.words import WordsChart
from ser_core.reports.documents import CHART_SCRIPT, PLOTLY
from ser_core.ui import live, texts
from ser_core.ui.examples import Examples
from ser_core.ui.loading import Loading
from ser_core.ui.models import model_summary
from ser_core.ui.results import slides_view, tables_view
from ser_core.ui.scene import Scene
from ser_core.ui.state import Name, Seconds, State
from ser_core.ui.turns import Busy, Turns
from ser_core.ui.view import explore_view, main_view, message, takes
from ser_core.ui.visitors import MissingAudio, Outdated, Recording, Visitors

STATIC = Path(__file__).with_name("static")
LIBRARIES = {"plotly.js": PLOTLY, "chart.js": CHART_SCRIPT, "cards.css": CARDS_STYLE}
REVALIDATE = {"Cache-Control": "no-cache"}


class Page:
    def __init__(self, analyzers: Mapping[str, Analyzer], examples: Examples, turns: Turns, loading: Loading) -> None:
        self.analyzers, self.examples, self.turns, self.loading = analyzers, examples, turns, loading
        self.visitors = Visitors()

    def add_to(self, app: FastAPI) -> None:
        router = APIRouter(prefix="/page")
        for path, method, handler in (
            ("/setup", "GET", self.setup),
            ("/status", "GET", self.status),
            ("/slides", "GET", slides_view),
            ("/tables", "GET", tables_view),
            ("/library/{name}", "GET", self.library),
            ("/examples/{audio}", "GET", self.example),
            ("/examples", "POST", self.fetch_examples),
            ("/audio", "PUT", self.upload),
            ("/live", "PUT", self.hear),
            ("/view", "POST", self.view),
            ("/explore", "POST", self.explore),
            ("/slide", "POST", self.slide),
            ("/sound", "POST", self.sound),
            ("/export/{name}", "POST", self.export),
            ("/leave", "POST", self.leave),
        ):
            router.add_api_route(path, handler, methods=[method], response_model=None)
        app.include_router(router)
        app.mount("/page/static", StaticFiles(directory=STATIC))
        app.add_api_route("/", lambda: FileResponse(STATIC / "page.html", headers=REVALIDATE), methods=["GET", "HEAD"])
        for kind in (InputError, MissingAudio, Outdated, ClientDisconnect):
            app.add_exception_handler(kind, _refusal)

    def setup(self) -> dict[str, Any]:
        return {
            "models": {name: model_summary(analyzer) for name, analyzer in self.analyzers.items()},
            "uncalibrated": [
                name for name, analyzer in self.analyzers.items() if not analyzer.classifier.can_calibrate
            ],
            "languages": LANGUAGE_NAMES,
            "exports": {name: kind.title for name, kind in exports.FORMATS.items()},
            "examples": self.examples.listing(),
            "limits": {"bytes": MAX_MEGABYTES * 2**20, "tooLarge": TOO_LARGE, "minutes": MAX_MINUTES},
        }

    async def status(self, visitor: Name) -> dict[str, Any]:
        """Asked now and then, which also tells that the visitor is still there."""
        known = self.visitors.find(visitor)
        return {
            "loading": self.loading.status(),
            "busy": bool(known and known.requests),
            "progress": known.progress if known else None,
        }

    def library(self, name: str) -> Response:
        return FileResponse(_one_of(LIBRARIES, name))

    def example(self, audio: Name) -> Response:
        example = self.examples.find(audio)
        return FileResponse(example.path) if example else Response(status_code=404)

    def fetch_examples(self) -> dict[str, Any]:
        self.examples.fetch()
        return self.examples.listing()

    async def upload(self, request: Request, visitor: Name, audio: Name) -> dict[str, Any]:
        """The file has no name on disk, so not even a kill leaves it behind."""
        with self.visitors.serving(visitor) as known, tempfile.TemporaryFile() as file:
            async for chunk in request.stream():
                file.write(chunk)
                if file.tell() > MAX_MEGABYTES * 2**20:
                    raise InputError(TOO_LARGE)

            def decode() -> None:
                with self.turns.take():
                    known.recordings[audio] = Recording(read_audio(file))

            await run_in_threadpool(decode)
        return {}

    async def hear(self, request: Request, chunk: Annotated[live.Chunk, Query()]) -> dict[str, object]:
        content = b""
        async for part in request.stream():
            content += part
            if len(content) > live.MAX_CHUNK_BYTES:
                raise HTTPException(413)

        def work() -> dict[str, object]:
            with self.visitors.serving(chunk.visitor) as visitor, self.turns.take():
                return live.hear(visitor, next(iter(self.analyzers.values())), chunk, from_pcm(content))

        return await run_in_threadpool(work)

    def view(self, state: State) -> Response:
        return JSONResponse(self._in_scene(state, main_view))

    def explore(self, state: State) -> Response:
        return JSONResponse(self._in_scene(state, explore_view))

    def slide(self, state: State) -> Response:
        shown = self._in_scene(state, takes)[0].shown
        return JSONResponse(WordsChart(shown.result).figure())

    def sound(self, state: State, start: Seconds, end: Seconds) -> Response:
        sound = cut(self._in_scene(state, takes)[0].shown.result.waveform, start, end)
        return Response(wav(sound) if sound.size else b"", media_type="audio/wav")

    def export(self, state: State, name: str) -> Response:
        """Of what is on screen."""
        kind = _one_of(exports.FORMATS, name)

        def content(scene: Scene) -> bytes:
            viewed, pinned, _ = takes(scene)
            return kind.content(viewed.shown, pinned)

        return Response(
            self._in_scene(state, content), media_type="application/octet-stream", headers={"X-Suffix": kind.suffix}
        )

    async def leave(self, visitor: Name) -> None:
        if known := self.visitors.find(visitor):
            known.leave()

    def _in_scene[T](self, state: State, work: Callable[[Scene], T]) -> T:
        name = state.model or next(iter(self.analyzers))
        with self.visitors.serving(state.visitor) as visitor:
            visitor.ask(state)
            if name not in self.analyzers:
                raise InputError(texts.NO_SUCH_MODEL.format(name))
            with visitor.working_on(state), self.turns.take() as turn:
                return work(Scene(state, visitor, self.analyzers[name], self.examples, turn))


def _one_of[T](known: Mapping[str, T], name: str) -> T:
    if name not in known:
        raise HTTPException(404)
    return known[name]


def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, MissingAudio):
        return JSONResponse({"missing": error.audio}, 409)
    if not isinstance(error, InputError):
        return JSONResponse({"outdated": True}, 409)
    if isinstance(error, CheckpointError):
        tell(f"ser: {error}")
    return JSONResponse({"error": message(error)}, 429 if isinstance(error, Busy) else 400)
