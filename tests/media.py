"""Small media files of every kind that people bring."""

from pathlib import Path

import av
import numpy as np

from ser_core.examples import example_clips
from ser_core.pipeline.audio import load_audio
from ser_core.types import SAMPLE_RATE

COFFEE, PENGUIN, SPREADSHEET, KIDS = example_clips()
DATA = Path(__file__).parent / "data"
KIDS_WORDS = ["Kids", "are", "talking", "by", "the", "door"]


def write(path, samples, container="wav", codec="pcm_f32le", rate=SAMPLE_RATE, video=False, **options):
    """`samples` is 16 kHz audio, as one channel or a row for each; None gives a file without sound."""
    with av.open(str(path), "w", container, options=options) as output:
        picture = output.add_stream("mpeg4", rate=5, width=64, height=64) if video else None
        if samples is not None:
            samples = np.ascontiguousarray(np.atleast_2d(samples), np.float32)
            layout = {1: "mono", 2: "stereo", 8: "7.1"}[len(samples)]
            stream = output.add_stream(codec, rate=rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1).copy(), format="flt", layout=layout)
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            output.mux(stream.encode(frame) + stream.encode(None))
        if video:
            output.mux(picture.encode(av.VideoFrame(64, 64, "yuv420p")) + picture.encode(None))
    return path


def write_tracks(path, tracks, container="mp4", languages=()):
    """A video with a sound track for each (start in seconds, samples)."""
    with av.open(str(path), "w", container) as output:
        picture = output.add_stream("mpeg4", rate=5, width=64, height=64)
        streams = [output.add_stream("aac", rate=48_000, layout="mono") for _ in tracks]
        for stream, language in zip(streams, languages, strict=False):
            stream.metadata["language"] = language
        for _ in range(40):
            output.mux(picture.encode(av.VideoFrame(64, 64, "yuv420p")))
        output.mux(picture.encode(None))
        for stream, (start, samples) in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            for packet in stream.encode(frame) + stream.encode(None):
                packet.pts = packet.dts = packet.pts + round(start / packet.time_base)
                output.mux(packet)
    return path


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def hiss(samples):
    return np.random.default_rng(0).normal(0, 0.1, samples).astype(np.float32)


def melody():
    time = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    notes = 220 * 2 ** (np.array([0, 4, 7, 12, 7, 4, 5, 2]) / 12)
    return 0.1 * np.concatenate(
        [sum(np.sin(2 * np.pi * note * k * time) / k for k in range(1, 8)) * np.exp(-3 * time) for note in notes]
    )


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    return path


def with_bytes(path, content):
    path.write_bytes(content)
    return path


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


# File name -> how to make it, and what its message must say.
BAD_FILES = {
    "empty.wav": (lambda path: with_bytes(path, b""), "empty"),
    "notes.wav": (lambda path: with_bytes(path, b"Shopping list: eggs, milk.\n" * 50), "not an audio file"),
    "list.m3u8": (
        lambda path: with_bytes(
            path, f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{KIDS}\n#EXT-X-ENDLIST\n".encode()
        ),
        "playlists are not opened",
    ),
    "concat.wav": (
        lambda path: with_bytes(
            path, f"ffconcat version 1.0\nfile {write(path.with_name('a.wav'), load_audio(KIDS)).name}\n".encode()
        ),
        "playlists are not opened",
    ),
    "mute.mp4": (lambda path: write(path, None, "mp4", video=True), "no sound track"),
    "cut.wav": (lambda path: cut_off(write(path, load_audio(KIDS))), "cut off"),
    "silence.wav": (lambda path: write(path, silence(3)), "No speech found"),
    "fan.wav": (lambda path: write(path, np.random.default_rng(0).normal(0, 0.05, 48_000)), "No speech found"),
    "music.wav": (lambda path: write(path, melody()), "No speech found"),
    "20ms.wav": (lambda path: write(path, load_audio(KIDS)[4000:4320]), "too short"),
    "31min.flac": (lambda path: write(path, silence(31 * 60), "flac", "flac"), "limit of 30 minutes"),
    "huge.wav": (lambda path: sparse(path, 201 * 2**20), "limit of 200 MB"),
}
