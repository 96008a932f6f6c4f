"""How a caller follows a long analysis, and shares the processor with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from ser_core.inference.hardware import can_split, in_order, threads_per_pass

T = TypeVar("T")
U = TypeVar("U")

Progress: TypeAlias = Callable[[str, int, int], object]  # a stage, how many of its steps are done, and of how many


@dataclass(frozen=True)
class Hooks:
    progress: Progress | None = None
    give_way: Callable[[], object] | None = None  # may block, to let other work run first

    def with_progress(self, stage: str, steps: Sequence[T]) -> Iterator[T]:
        """The steps, counted, and with a chance for other work between them."""
        for done, step in enumerate(steps):
            if done and self.give_way:
                self.give_way()
            if self.progress:
                self.progress(stage, done, len(steps))
            yield step

    def map(self, stage: str, work: Callable[[T], U], steps: Sequence[T]) -> list[U]:
        """The same for steps that do not depend on each other. Two run at once, each on half the cores."""
        if len(steps) < 2 or not can_split():
            return [work(step) for step in self.with_progress(stage, steps)]
        with closing(in_order(work, steps, 2, threads_per_pass(halved=True))) as results:
            return [next(results) for _ in self.with_progress(stage, steps)]


NO_HOOKS = Hooks()
