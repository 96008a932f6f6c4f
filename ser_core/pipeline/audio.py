"""Any media file -> mono float32 at 16 kHz."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from ser_core.errors import InputError
from ser_core.pipeline.mixdown import Mixdown
from ser_core.pipeline.truncation import end_of_samples, ends_early, stated_seconds
from ser_core.types import SAMPLE_RATE, SPEECH_RMS, Floats, Waveform

MAX_MINUTES = 30
MAX_MEGABYTES = 200
WHOLE_SHARE = 0.98  # of the length that a file states, which its audio must reach
DAMAGED_SHARE = 0.05  # of its audio that may fail to decode
SLACK_SECONDS = 0.25  # for both

# Only self-contained formats: a playlist would make FFmpeg open other files and addresses.
FORMATS = "wav,w64,flac,mp3,mov,ogg,matroska,aiff,aac,ac3,caf,amr,asf,au,avi,flv,mpeg,mpegts,nistsphere,wv"
CUT_OFF = "The file is cut off or damaged: its audio stops early. Copy or export it again."
DAMAGED = "The file is damaged: parts of its audio cannot be decoded. Copy or export it again."
TOO_LARGE = f"The file is larger than the limit of {MAX_MEGABYTES} MB. Compress or split it."
TOO_LONG = f"The recording is longer than the limit of {MAX_MINUTES} minutes. Split it into shorter parts."


def load_audio(path: str | os.PathLike[str]) -> Waveform:
    """Decode all the sound in a file, whatever its name says it is."""
    with open_audio(Path(path)) as file:
        return read_audio(file)


@contextmanager
def open_audio(path: Path) -> Iterator[BinaryIO]:
    try:
        mode = path.stat().st_mode  # `is_file` would hide why a file is out of reach
        if not stat.S_ISREG(mode):
            raise InputError(f"This is {'a folder' if stat.S_ISDIR(mode) else 'a pipe or device'}, not an audio file.")
        # Reopened by its number, which hides the name: FFmpeg would let a wrong extension sway its guess.
        with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
            yield file
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError("There is no such file.") from error
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error


def read_audio(file: BinaryIO) -> Waveform:
    size = file.seek(0, os.SEEK_END)
    if size == 0:
        raise InputError("The file is empty. Record or export it again.")
    if size > MAX_MEGABYTES * 2**20:
        raise InputError(TOO_LARGE)
    file.seek(0)
    if ends_early(file, size):
        raise InputError(CUT_OFF)
    file.seek(0)
    end = end_of_samples(file, size)
    file.seek(0)
    waveform = decode(file if end == size else io.BytesIO(file.read(end)))
    if not waveform.size:
        raise InputError("The file holds no sound. Record or export it again.")
    return waveform


def decode(file: BinaryIO) -> Waveform:
    try:
        container = av.open(file, "r", options={"format_whitelist": FORMATS, "protocol_whitelist": "none"})
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            "This is not an audio file, or it is cut off or damaged; playlists are not opened. "
            "Use WAV, FLAC, MP3, M4A, Ogg, WebM or a video with sound."
        ) from error
    with container:
        mixdown = Mixdown(container)
        if not mixdown.streams:
            raise InputError("The file has no sound track that can be read. Choose a recording with sound.")
        promised, longest = stated_seconds(container), MAX_MINUTES * 60 + 1
        if promised > longest:
            raise InputError(TOO_LONG)
        # Memory is taken only as it is written.
        waveform, samples = np.zeros(round(longest * SAMPLE_RATE), np.float32), 0
        try:
            for start, block in mixdown.blocks():
                samples = max(samples, start + block.size)
                if samples > waveform.size:
                    raise InputError(TOO_LONG)
                waveform[start : start + block.size] += block
        except av.FFmpegError as error:
            raise InputError(CUT_OFF) from error
    seconds = samples / SAMPLE_RATE
    if seconds < WHOLE_SHARE * promised - SLACK_SECONDS:
        raise InputError(CUT_OFF)
    if mixdown.lost_seconds > DAMAGED_SHARE * seconds + SLACK_SECONDS:
        raise InputError(DAMAGED)
    return waveform[:samples].copy()


def encode(
    waveform: Waveform, file: BinaryIO, container: str = "wav", codec: str = "pcm_s16le", bit_rate: int = 0
) -> None:
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate=SAMPLE_RATE, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(waveform.clip(-1, 1)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        output.mux(stream.encode(frame) + stream.encode(None))


def from_pcm(content: bytes) -> Waveform:
    """From 16-bit samples at our rate."""
    return np.frombuffer(content, "<i2", len(content) // 2).astype(np.float32) / np.float32(32768)


def cut(waveform: Waveform, start: float, end: float) -> Waveform:
    """The samples between two times in seconds."""
    return waveform[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]


def normalised(waveform: Waveform, rms: float = SPEECH_RMS) -> Waveform:
    """Without DC offset and at a fixed level, judged by these samples alone."""
    centred = waveform - np.float32(waveform.mean(dtype=np.float64))
    return centred * np.float32(rms / max(float(centred.std(dtype=np.float64)), 1e-10))


def frame_levels(waveform: Waveform, frame: int) -> Floats:
    """The RMS about the mean of each whole frame of `frame` samples."""
    levels: Floats = waveform[: waveform.size // frame * frame].reshape(-1, frame).std(axis=1)
    return levels
