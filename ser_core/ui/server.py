"""Starts the server: Gradio's, with its API, and the page's own routes on it."""

import os
import signal
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from urllib.request import getproxies

import gradio as gr
from fastapi.exceptions import FastAPIDeprecationWarning

from ser_core.analysis import Analyzer
from ser_core.errors import InputError
from ser_core.inference.hardware import on_zero_gpu
from ser_core.output import show, tell
from ser_core.pipeline.audio import MAX_MEGABYTES
from ser_core.ui import privacy
from ser_core.ui.api import add_api
from ser_core.ui.examples import Examples
from ser_core.ui.gradio_internals import forget_callers
from ser_core.ui.loading import Loading
from ser_core.ui.routes import Page
from ser_core.ui.turns import MAX_IN_LINE, Turns


def launch(host: str | None, port: int | None, analyzers: Mapping[str, Analyzer], examples: Examples) -> None:
    """Serve on 127.0.0.1, unless `host` or the hosting platform's GRADIO_SERVER_NAME says otherwise."""
    if on_zero_gpu():
        import spaces

        spaces.GPU(lambda: None)  # ZeroGPU starts only an app that declares a GPU function. Ours needs none
    first, turns = next(iter(analyzers.values())), Turns()
    page = Page(analyzers, examples, turns, Loading(first))
    grace = float(os.environ.get("SER_FORGET_SECONDS") or privacy.GRACE_SECONDS)
    for name in ("SIGTERM", "SIGHUP"):  # so that the API's uploads are deleted then too
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    with privacy.upload_folder() as uploads:
        os.environ |= {"GRADIO_TEMP_DIR": str(uploads), "GRADIO_ANALYTICS_ENABLED": "False"}
        # They are about how Gradio calls FastAPI, so a user can do nothing about them.
        warnings.filterwarnings("ignore", category=FastAPIDeprecationWarning, module="gradio")
        server = gr.Server(openapi_url=None)
        server.add_middleware(privacy.Guard, uploads=uploads)
        page.add_to(server)
        add_api(server, first, turns)
        page.loading.start()
        _serve(server, host or os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"), port)
        chores = page.visitors.forget, partial(forget_callers, server), partial(privacy.delete_uploads, uploads)
        while True:
            time.sleep(grace / 4)
            clean_up(chores, grace)


def clean_up(chores: Iterable[Callable[[float], None]], grace: float) -> None:
    for chore in chores:
        try:
            chore(grace)
        except Exception as error:  # it must end neither the server nor the other chores
            tell(f"ser: cleaning up failed, and is tried again: {error!r}")


def _bypass_proxies(host: str) -> None:
    """Gradio calls itself as it starts, and a network's proxy cannot reach it. Downloads still need the proxy."""
    proxies = getproxies()
    proxies["no"] = ",".join(filter(None, [proxies.get("no"), "localhost", host.strip("[]")]))
    # All of them, since the system's own proxies are ignored once the environment names any.
    os.environ |= {f"{scheme}_proxy": address for scheme, address in proxies.items()}


def _serve(server: gr.Server, host: str, port: int | None) -> None:
    _bypass_proxies(host)
    try:
        _, url, _ = server.launch(
            server_name=host,
            server_port=port,
            max_threads=2 * MAX_IN_LINE,
            prevent_thread_lock=True,
            max_file_size=MAX_MEGABYTES * 2**20,
            run_history=False,
            ssr_mode=False,
            enable_monitoring=False,
            quiet=True,  # Gradio's advice is for programmers
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port or 7860}. Stop what is using it, or choose another with --port."
        ) from error
    show(f"The page is at {url}")
