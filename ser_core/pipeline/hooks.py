"""How a caller follows a long analysis, and shares the processor with it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

type Progress = Callable[[str, int, int], object]  # a stage, how many of its steps are done, and of how many


@dataclass(frozen=True)
class Hooks:
    progress: Progress | None = None
    give_way: Callable[[], object] | None = None  # may block, to let other work run first

    def with_progress[T](self, stage: str, steps: Sequence[T]) -> Iterator[T]:
        """The steps, counted, and with a chance for other work between them."""
        for done, step in enumerate(steps):
            if done and self.give_way:
                self.give_way()
            if self.progress:
                self.progress(stage, done, len(steps))
            yield step


NO_HOOKS = Hooks()
