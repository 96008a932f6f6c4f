"""Where the speech is (Silero VAD), and how it divides into segments that are recognised one at a time."""

from functools import cache
from importlib.metadata import distribution
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ser_core.inference import runtime
from ser_core.pipeline.audio import frame_levels
from ser_core.types import FRAME_SAMPLES, SAMPLE_RATE, Floats, Span, Waveform

MAX_SEGMENT_SECONDS = 15.0
LONG_PAUSE_SECONDS = 1.4  # even the pauses of acted sentences are shorter
MIN_PHRASE_SECONDS = 0.8  # less tells neither a language nor a level
MARGIN_SECONDS = 0.2  # kept round the speech, since the detector misses soft first and last sounds

WINDOW, CONTEXT = 512, 64  # samples; fixed by the detector
WINDOW_SECONDS = WINDOW / SAMPLE_RATE
BLOCK_WINDOWS = 1024
SURELY_SPEECH, MAYBE_SPEECH = 0.5, 0.15
MIN_SPEECH_WINDOWS = 3
SILENT_RMS = 1e-5
LOUDEST_RMS = 0.25  # the level at which the detector hears the loudest window
LOUD_SHARE = 1 / 20  # of the loudest window's level. Anything less is quiet, and gets a hearing of its own
FADE_WINDOWS = 4  # on either side of a loud sound, which belong to it
MIN_QUIET_WINDOWS = 16  # more than of loud speech, since breaths and echoes are made loud too


class Run(NamedTuple):
    """Speech without a pause, in the detector's windows."""

    first: int
    end: int


def find_speech(waveform: Waveform) -> list[Span]:
    """All the speech as one span if that fits 15 s, or else cut at its longest pauses. Spans never overlap."""
    probabilities = speech_probabilities(waveform)
    runs = _runs(probabilities, MIN_SPEECH_WINDOWS)
    return _with_margins(_within_limit(runs, probabilities), waveform) if runs else []


def find_phrases(waveform: Waveform) -> list[list[Span]]:
    """The same, cut at long pauses and leaps in level too. Each segment comes as the phrases that fill it."""
    levels = frame_levels(waveform, WINDOW)
    probabilities = speech_probabilities(waveform)
    if not _runs(probabilities, MIN_SPEECH_WINDOWS):
        return []
    probabilities = np.maximum(probabilities, _quiet_speech(waveform, levels))
    blocks = [
        block
        for passage in _between_long_pauses(_runs(probabilities, MIN_SPEECH_WINDOWS))
        for block in _by_level(_phrases(passage), levels)
    ]
    segments = [segment for block in blocks for segment in _within_limit(block, probabilities)]
    found = []
    for segment, span in zip(segments, _with_margins(segments, waveform), strict=True):
        pauses = [(before[-1].end + after[0].first) / 2 for before, after in pairwise(_phrases(segment))]
        edges = [span.start, *_on_grid(np.array(pauses) * WINDOW_SECONDS), span.end]
        found.append([Span(start, end) for start, end in pairwise(edges)])
    return found


def loud_part(waveform: Waveform) -> Span | None:
    """From the first loud sound to the last. The detector takes a few shrieks and whispers for noise."""
    levels = frame_levels(waveform, WINDOW)
    loud = np.flatnonzero(levels > max(SILENT_RMS, levels.max(initial=0) * LOUD_SHARE))
    if loud.size < MIN_SPEECH_WINDOWS:
        return None
    return _with_margins([[Run(int(loud[0]), int(loud[-1]) + 1)]], waveform)[0]


def _runs(probabilities: Floats, min_windows: int) -> list[Run]:
    edges = np.flatnonzero(np.diff(probabilities > MAYBE_SPEECH, prepend=False, append=False)).reshape(-1, 2)
    return [Run(a, b) for a, b in edges.tolist() if (probabilities[a:b] > SURELY_SPEECH).sum() >= min_windows]


def _quiet_speech(waveform: Waveform, levels: Floats) -> Floats:
    """The probabilities of the speech that the detector finds once everything loud is taken out."""
    is_loud = np.pad(levels > levels.max() * LOUD_SHARE, (FADE_WINDOWS, FADE_WINDOWS + 1))
    is_quiet = ~np.lib.stride_tricks.sliding_window_view(is_loud, 2 * FADE_WINDOWS + 1).any(axis=1)
    centred = waveform - np.float32(waveform.mean(dtype=np.float64))
    probabilities = speech_probabilities(centred * is_quiet.repeat(WINDOW)[: waveform.size])
    found = np.zeros(len(range(0, waveform.size, WINDOW)), np.float32)
    for first, end in _runs(probabilities, MIN_QUIET_WINDOWS):
        found[first:end] = probabilities[first:end]
    return found


def _seconds(runs: list[Run]) -> float:
    return (runs[-1].end - runs[0].first) * WINDOW_SECONDS


def _pauses(runs: list[Run]) -> list[float]:
    return [(after.first - before.end) * WINDOW_SECONDS for before, after in pairwise(runs)]


def _between_long_pauses(runs: list[Run]) -> list[list[Run]]:
    cuts = [place for place, pause in enumerate(_pauses(runs), 1) if pause >= LONG_PAUSE_SECONDS]
    return [runs[first:end] for first, end in pairwise([0, *cuts, len(runs)])]


def _phrases(runs: list[Run]) -> list[list[Run]]:
    """Runs, with each that is too short joined to the neighbour across the shorter pause."""
    phrases: list[list[Run]] = []
    pause_before = np.inf  # of the last phrase
    for run, pause in zip(runs, [np.inf, *_pauses(runs)], strict=True):
        is_short = bool(phrases) and _seconds(phrases[-1]) < MIN_PHRASE_SECONDS
        if is_short and pause <= pause_before:
            phrases[-1].append(run)
            continue
        if is_short:
            phrases[-2:] = [phrases[-2] + phrases[-1]]
        phrases.append([run])
        pause_before = pause
    if len(phrases) > 1 and _seconds(phrases[-1]) < MIN_PHRASE_SECONDS:
        phrases[-2:] = [phrases[-2] + phrases[-1]]
    return phrases


def _by_level(phrases: list[list[Run]], levels: Floats) -> list[list[Run]]:
    """A segment is heard at one level, so a quiet phrase cannot share one with a loud one."""
    peaks = [levels[phrase[0].first : phrase[-1].end].max() for phrase in phrases]
    blocks = [list(phrases[0])]
    for phrase, neighbours in zip(phrases[1:], pairwise(peaks), strict=True):
        if min(neighbours) < max(neighbours) * LOUD_SHARE:
            blocks.append([])
        blocks[-1] += phrase
    return blocks


def _within_limit(runs: list[Run], probabilities: Floats) -> list[list[Run]]:
    pending, done = [runs], []
    while pending:
        group = pending.pop()
        if _seconds(group) <= MAX_SEGMENT_SECONDS:
            done.append(group)
        elif len(group) > 1:
            after = 1 + int(np.argmax(_pauses(group)))
            pending += [group[after:], group[:after]]
        else:  # no pause at all: cut where it sounds least like speech, away from the ends
            [(first, end)] = group
            quarter = (end - first) // 4
            weakest = first + quarter + int(probabilities[first + quarter : end - quarter].argmin())
            pending += [[Run(weakest, end)], [Run(first, weakest)]]
    return done


def _with_margins(segments: list[list[Run]], waveform: Waveform) -> list[Span]:
    speech = np.array([(runs[0].first, runs[-1].end) for runs in segments]) * WINDOW_SECONDS
    limits = np.array([0, *(speech[:-1, 1] + speech[1:, 0]) / 2, waveform.size / SAMPLE_RATE])
    starts = np.maximum(speech[:, 0] - MARGIN_SECONDS, limits[:-1])
    ends = np.minimum(speech[:, 1] + MARGIN_SECONDS, limits[1:])
    return [Span(start, end) for start, end in zip(_on_grid(starts), _on_grid(ends), strict=True)]


def _on_grid(times: NDArray[np.floating]) -> list[float]:
    """On the aligner's frames, so that word times do not depend on where the detector's windows fell."""
    frame_rate = SAMPLE_RATE / FRAME_SAMPLES
    return list((np.floor(times * frame_rate + 1e-6) / frame_rate).tolist())


def speech_probabilities(waveform: Waveform) -> Floats:
    """The probability of speech in each 32 ms window, whatever the recording's level."""
    loudest = float(frame_levels(waveform, WINDOW).max(initial=0))
    if loudest < SILENT_RMS:
        return np.zeros(0, np.float32)
    samples = np.pad(waveform - np.float32(waveform.mean(dtype=np.float64)), (CONTEXT, -waveform.size % WINDOW))
    windows = np.lib.stride_tricks.sliding_window_view(samples, CONTEXT + WINDOW)[::WINDOW]
    state, blocks = [np.zeros((1, 1, 128), np.float32)] * 2, []
    for first in range(0, len(windows), BLOCK_WINDOWS):
        block, *state = detector()(windows[first : first + BLOCK_WINDOWS] * np.float32(LOUDEST_RMS / loudest), *state)
        blocks.append(block.ravel())
    return np.concatenate(blocks)


@cache
def detector() -> runtime.Session:
    # Found without importing the package, which would import torch.
    return runtime.open_onnx(
        str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx"))
    )
