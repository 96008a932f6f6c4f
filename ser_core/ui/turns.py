"""Visitors take turns on the processor, an utterance at a time, so that a long upload holds nobody up."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ser_core.errors import InputError
from ser_core.pipeline.hooks import Hooks

AT_ONCE, MAX_IN_LINE = 2, 24
SHORTEST_TURN_SECONDS = 0.1  # so that steps which come from a cache do not each wait in line
BUSY = "Many people are using the demo just now. Please try again in a moment."


class Busy(InputError):
    """The line is full."""


class Turns:
    def __init__(self) -> None:
        self.line: list[object] = []
        self.moved = threading.Condition()

    @contextmanager
    def take(self) -> Iterator[Hooks]:
        """Wait for a turn. Whenever the work gives way, it goes to the back of the line."""
        ticket, since = object(), 0.0

        def give_way() -> None:
            nonlocal since
            if time.monotonic() - since >= SHORTEST_TURN_SECONDS:
                with self.moved:
                    self._leave(ticket)
                    self._join(ticket)
                since = time.monotonic()

        with self.moved:
            if len(self.line) >= MAX_IN_LINE:
                raise Busy(BUSY)
            self._join(ticket)
        since = time.monotonic()
        try:
            yield Hooks(give_way=give_way)
        finally:
            with self.moved:
                self._leave(ticket)

    def _join(self, ticket: object) -> None:
        self.line.append(ticket)
        self.moved.wait_for(lambda: ticket in self.line[:AT_ONCE])

    def _leave(self, ticket: object) -> None:
        self.line.remove(ticket)
        self.moved.notify_all()
