"""What visitors may not make the server do, and how soon it forgets them."""

import json
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

GRACE_SECONDS = 60  # after a page was last heard from
FOLDER_PREFIX, LOCK = "ser-uploads-", ".lock"
MAX_REQUEST_BYTES = 2 * 2**20  # uploads apart
# Gradio's routes that fetch an address, run ffmpeg, or save a visitor's state to disk.
CLOSED = re.compile(r"/gradio_api/(proxy=|file[=/].*://|process_recording|deep_link|component_server)", re.DOTALL)


class Guard:
    """Gradio would download any address that a request gives in place of a file. Only uploads pass here."""

    def __init__(self, app: ASGIApp, uploads: Path) -> None:
        self.app, self.uploads = app, uploads.resolve()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def refuse(reason: str, status: int) -> None:
            await JSONResponse({"error": reason, "detail": reason}, status)(scope, receive, send)

        if scope["type"] == "http" and CLOSED.search(scope["path"]):
            return await refuse("This server fetches no addresses. Upload the file.", 403)
        if (
            scope.get("method") != "POST"
            or scope["path"].removeprefix(scope.get("root_path", "")) == "/gradio_api/upload"
        ):
            return await self.app(scope, receive, send)
        body = b""
        try:
            async for chunk in Request(scope, receive).stream():
                if len(body := body + chunk) > MAX_REQUEST_BYTES:
                    return await refuse("The request is too large.", 413)
            json.loads(body or "{}", object_hook=self._check)
        except ClientDisconnect:
            return None
        except PermissionError:
            return await refuse("This server reads only files that were uploaded to it. Upload the file.", 403)
        except (ValueError, RecursionError):
            return await refuse("The request is not valid JSON.", 400)
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send)

    def _check(self, fields: dict[str, Any]) -> dict[str, Any]:
        path = str(fields.get("path", self.uploads))
        if "://" in path or not Path(path).resolve().is_relative_to(self.uploads):
            raise PermissionError
        return fields


@contextmanager
def upload_folder() -> Iterator[Path]:
    """A private folder that goes when the app stops. One that a killed app has left goes at the next start."""
    for lock in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*/{LOCK}"):
        with suppress(OSError):  # it is in use, or another user's
            if not lock.parent.is_symlink() and not lock.is_symlink():
                with FileLock(lock, timeout=0):
                    pass
                shutil.rmtree(lock.parent)
    with tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX) as folder, FileLock(Path(folder, LOCK)):
        yield Path(folder)


def delete_uploads(uploads: Path, grace: float) -> None:
    """The API's files, whole or interrupted. A call that has opened its file can still read it."""
    for path in sorted(uploads.rglob("*"), reverse=True):  # each folder after its files
        with suppress(OSError):  # an upload may be arriving in it
            if path != uploads / LOCK and time.time() - path.stat().st_mtime > grace:
                path.rmdir() if path.is_dir() else path.unlink()
