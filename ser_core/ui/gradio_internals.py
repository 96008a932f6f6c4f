"""The only uses of Gradio's internals. A test fails if any of them changes."""

from collections.abc import Callable
from datetime import datetime

import gradio as gr
from gradio.context import LocalContext


def forget_callers(server: gr.Server, grace: float) -> None:
    """Gradio keeps each API caller's last answer until ten thousand others have come."""
    holder = server.state_holder
    with holder.lock:
        for caller, used in list(holder.time_last_used.items()):
            if (datetime.now() - used).total_seconds() > grace:
                holder.session_data.pop(caller, None)
                holder.time_last_used.pop(caller, None)


def watch_caller(server: gr.Server) -> Callable[[], bool]:
    """Whether the caller of the function that is running has hung up. Gradio knows, but lets the function go on."""
    event = server.get_blocks()._queue.event_ids_to_events.get(LocalContext.event_id.get(None) or "")
    return lambda: bool(event and not event.alive)
