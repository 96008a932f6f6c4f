"""All that a visitor has chosen. The browser holds it and sends it whole, so any request may be sent twice."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from ser_core.types import Metric, Mode

type Name = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
type Seconds = Annotated[float, Field(ge=0, le=86_400)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Part(Frozen):
    """Audio that is recognised in one go: a whole file, or what live mode heard between two cuts."""

    start: Seconds = 0
    end: Seconds | None = None
    text: str = ""  # as typed. Without it the speech is transcribed
    language: str = "auto"


class Take(Frozen):
    """A recording, and what is looked at in it."""

    audio: Name  # the browser's own name for it, or an example's
    name: str = "recording"
    parts: tuple[Part, ...] = (Part(),)
    opened: Seconds | None = None  # a moment in the utterance on show. None shows them all
    picked: tuple[Seconds, ...] | None = None  # the starts of the words picked by hand


class State(Frozen):
    visitor: Name
    number: int  # rises with each change
    take: Take | None = None
    pinned: Take | None = None
    calibration: Take | None = None
    model: str = ""  # by default the first
    metric: Metric = "surprisal"
    n: Any = 4  # as typed, so that a wrong one is refused in the command line's words
    mode: Mode = "top"
    chart_width: Annotated[float, Field(ge=100, le=10_000)] = 1200
    chart_height: Annotated[float, Field(ge=100, le=10_000)] = 400

    @property
    def takes(self) -> list[Take]:
        return [take for take in (self.take, self.pinned, self.calibration) if take]
