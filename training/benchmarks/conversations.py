"""24 sentences by several speakers, 0.2 to 0.9 s apart: how many utterances do a file and live mode make of them?

python training/benchmarks/conversations.py CORPORA [--development]
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from halves import sample

from ser_core import Analyzer
from ser_core.live import STEP, Stream, piece_words
from ser_core.pipeline.audio import cut, load_audio, normalised
from ser_core.pipeline.words import corpus_words
from ser_core.reports.documents import Table
from ser_core.types import SAMPLE_RATE, Span, Waveform, extent

SENTENCES = 24
MIXES = (["timit"], ["plain-test"], ["cremad"], ["cremad", "ravdess", "timit"], ["timit", "plain-test", "emodb"])


def conversation(data: Path, names: list[str], development: bool) -> tuple[Waveform, list[Span]]:
    """With where each sentence lies. Their levels differ by up to 10 dB."""
    rng, parts, spans, seconds = np.random.default_rng(0), [], [], 0.0
    clips = [clip for name in names for clip in sample(data, name, SENTENCES // len(names), development)]
    for place in rng.permutation(len(clips)):
        waveform = load_audio(clips[place].path)
        span = extent(corpus_words(waveform, clips[place].text, clips[place].language, {}))
        speech = normalised(cut(waveform, span.start, span.end), 0.05 * 10 ** rng.uniform(-0.5, 0))
        parts.append(np.pad(speech, (round(rng.uniform(0.2, 0.9) * SAMPLE_RATE), 0)))
        seconds += parts[-1].size / SAMPLE_RATE
        spans.append(Span(seconds - span.duration, seconds))
    return np.concatenate(parts), spans


def live_utterances(analyzer: Analyzer, waveform: Waveform) -> list[Span]:
    """The samples arrive a little at a time, as on a machine that keeps up."""
    stream, find_words, utterances = Stream(), partial(piece_words, analyzer, "en"), []
    for start in range(0, waveform.size, STEP):
        for span, piece in stream.add(waveform[start : start + STEP], find_words, last=start + STEP >= waveform.size):
            utterances += [extent(words) for words in piece.shifted(span.start).utterances]
    return utterances


def tally(utterances: list[Span], sentences: list[Span]) -> list[int]:
    """The utterances, those that are exactly one sentence, and the sentences that are in none."""
    overlaps = np.array([[min(a.end, b.end) - max(a.start, b.start) > 0.25 for a in utterances] for b in sentences])
    is_alone = overlaps & (overlaps.sum(axis=0) == 1) & (overlaps.sum(axis=1, keepdims=True) == 1)
    return [len(utterances), int(is_alone.sum()), int((~overlaps.any(axis=1)).sum())]


def main(data: Path, development: bool) -> None:
    analyzer = Analyzer()
    rows: list[list[object]] = [["", "File: utterances", "right", "lost", "Live: utterances", "right", "lost"]]
    for names in MIXES:
        waveform, sentences = conversation(data, names, development)
        from_file = [extent(words) for words in analyzer.analyze_waveform(waveform, "", None, None).utterances]
        live = live_utterances(analyzer, waveform)
        rows.append([", ".join(names), *tally(from_file, sentences), *tally(live, sentences)])
    print(Table(f"Conversations of {SENTENCES} sentences", rows).markdown())


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--development" in sys.argv)
