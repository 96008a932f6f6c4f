"""The server's side of live mode: a recording that grows, and the parts that it falls into."""

from functools import partial
from typing import Annotated

from pydantic import Field

from ser_core.analysis import Analyzer
from ser_core.errors import InputError
from ser_core.live import Stream, piece_words
from ser_core.pipeline.audio import MAX_MINUTES, TOO_LONG
from ser_core.types import SAMPLE_RATE, Waveform
from ser_core.ui.state import Frozen, Name, Part
from ser_core.ui.visitors import MissingAudio, Recording, Visitor

MAX_CHUNK_BYTES = 2 * 30 * SAMPLE_RATE


class Chunk(Frozen):
    visitor: Name
    audio: Name
    offset: Annotated[int, Field(ge=0)]  # of its samples in the recording, so that those sent twice are heard once
    known: Annotated[float, Field(ge=0, le=MAX_MINUTES * 60 + 1)]  # the seconds up to which the browser has its parts
    language: str = "auto"
    last: bool = False


def hear(visitor: Visitor, analyzer: Analyzer, chunk: Chunk, samples: Waveform) -> dict[str, object]:
    if chunk.offset == 0:
        visitor.recordings.setdefault(chunk.audio, Recording(samples[:0]))
    recording = visitor.recordings.get(chunk.audio)
    if not recording or recording.waveform.size < chunk.offset:
        raise MissingAudio(chunk.audio)
    if chunk.offset + samples.size > (MAX_MINUTES * 60 + 1) * SAMPLE_RATE:
        raise InputError(TOO_LONG)
    with recording.growing:
        recording.append(samples[recording.waveform.size - chunk.offset :])
        stream = recording.stream = recording.stream or Stream(start=round(chunk.known * SAMPLE_RATE))
        latest = recording.parts[-1].language if recording.parts else "en"
        find_words = partial(piece_words, analyzer, latest)
        for span, found in stream.add(recording.waveform[stream.received :], find_words, chunk.language, chunk.last):
            part = Part(start=span.start, end=span.end, language=found.language)
            recording.words[part] = found.shifted(span.start)
            recording.parts.append(part)
        new = [part.model_dump() for part in recording.parts if part.start >= chunk.known]
        return {"received": recording.waveform.size, "parts": new, "hearing": stream.hears_speech}
