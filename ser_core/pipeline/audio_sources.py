"""Audio in any form that a notebook may hold it -> a waveform. Every form goes through the decoder that files do."""

import io
import os
from collections.abc import Mapping
from numbers import Real
from typing import Any, BinaryIO

import numpy as np
import soundfile

from ser_core.errors import InputError
from ser_core.pipeline.audio import MAX_MEGABYTES, MAX_MINUTES, TOO_LONG, decode, load_audio, read_audio
from ser_core.types import Waveform

type Audio = str | os.PathLike[str] | bytes | BinaryIO | tuple[Any, Any] | Mapping[str, Any]

UNNAMED = "audio"
RATES = range(1_000, 768_001)
MAX_CHANNELS = 32
FORMS = 'Give a path, bytes, a file opened with "rb", (samples, rate), or a row with "array" and "sampling_rate".'


def named_waveform(audio: Any) -> tuple[str, Waveform]:
    """Of any `Audio`. Anything else is refused."""
    match audio:
        case str() | os.PathLike():
            return os.fsdecode(audio), load_audio(audio)
        case bytes() | bytearray() | memoryview():
            return UNNAMED, read_audio(io.BytesIO(audio))
        case {"array": samples, "sampling_rate": rate}:
            return _name(audio.get("path")), _from_samples(samples, rate)
        case {"bytes": bytes(content)}:  # a row that is not decoded
            return _name(audio.get("path")), read_audio(io.BytesIO(content))
        case {"audio": inner} | {"path": inner}:
            return named_waveform(inner)
        case (Real() as rate, samples) | (samples, rate):  # torchaudio has the rate last, and SciPy and Gradio first
            return UNNAMED, _from_samples(samples, rate)
    if hasattr(audio, "read"):
        return _name(getattr(audio, "name", None)), _from_open_file(audio)
    raise InputError(f"This {type(audio).__name__} cannot be used as audio. {FORMS}")


def _name(name: object) -> str:
    return os.fspath(name) if isinstance(name, str | os.PathLike) else UNNAMED


def _from_open_file(file: Any) -> Waveform:
    if isinstance(file, io.TextIOBase):
        raise InputError('The file is open as text. Open it with "rb".')
    try:
        if isinstance(file, io.IOBase) and file.seekable():
            file.seek(0)  # as after it was written, or analysed once
        content = io.BytesIO(file.read(MAX_MEGABYTES * 2**20 + 1))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"The open file cannot be read: {error}") from error
    return read_audio(content)


def _from_samples(given: Any, rate: Any) -> Waveform:
    if not isinstance(rate, Real) or not RATES.start <= float(rate) < RATES.stop:
        raise InputError(f"The rate must be a number from {RATES.start:,} to {RATES[-1]:,} Hz. {FORMS}")
    samples = _by_channel(given)
    if len(samples) > (MAX_MINUTES * 60 + 1) * float(rate):
        raise InputError(TOO_LONG)
    file = io.BytesIO()
    soundfile.write(file, _as_floats(samples), round(float(rate)), "FLOAT", format="W64")
    file.seek(0)
    return decode(file)


def _by_channel(given: Any) -> Any:
    """(time, channel), whichever way round they came."""
    if hasattr(given, "detach"):  # a tensor, perhaps on a GPU or in bfloat16
        given = (given.float() if given.is_floating_point() else given).detach().cpu()
    try:
        samples = np.atleast_2d(np.squeeze(np.asarray(given)))
    except ValueError as error:
        raise InputError("The channels differ in length.") from error
    if samples.dtype.kind not in "fiu":
        raise InputError(f"The samples must be real numbers. {FORMS}")
    if not samples.size:
        raise InputError("There are no samples.")
    if samples.ndim > 2 or min(samples.shape) > MAX_CHANNELS:
        raise InputError(
            f"The samples have the shape {samples.shape}. Give one clip, of up to {MAX_CHANNELS} channels."
        )
    return samples.T if len(samples) < len(samples.T) else samples


def _as_floats(samples: Any) -> Any:
    """Whole numbers are PCM of the fewest bits that hold them, since a list of 16-bit samples has lost its type."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    peak = max(int(samples.max()), -int(samples.min()))
    full_scale = 2**7 if samples.itemsize == 1 else 2**15 if peak <= 2**15 or samples.itemsize == 2 else 2**31
    return samples.astype(np.float32) / full_scale - (samples.dtype.kind == "u")
