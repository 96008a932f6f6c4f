from functools import partial

import numpy as np
import pytest
from media import COFFEE, KIDS, PENGUIN, silence

from ser_core.live import Stream, piece_words
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.words import FoundWords
from ser_core.types import SAMPLE_RATE
from ser_core.ui.live import Chunk, hear
from ser_core.ui.visitors import MissingAudio, Visitor


@pytest.mark.parametrize(("most_seconds", "delay"), [(0.5, 5), (5, 10)], ids=["keeping up", "behind"])
def test_fluent_talk_is_shown_a_sentence_at_a_time_and_cut_as_a_file_is(analyzer, most_seconds, delay):
    rng, clips = np.random.default_rng(0), [load_audio(clip) for clip in (PENGUIN, KIDS, COFFEE, KIDS, PENGUIN)]
    stream = np.concatenate([part for clip in clips for part in (silence(0.15), clip)])
    live, offset, starts, delays = Stream(), 0, [], []
    while offset < stream.size:
        chunk = stream[offset : offset + rng.integers(1, most_seconds * SAMPLE_RATE)]
        offset += chunk.size
        for span, piece in live.add(chunk, partial(piece_words, analyzer, "en"), last=offset == stream.size):
            starts += [span.start + words[0].start for words in piece.utterances]
            delays += [offset / SAMPLE_RATE - span.start - words[-1].end for words in piece.utterances]
    from_file = analyzer.analyze_waveform(stream, "", None, None).utterances
    assert len(from_file) == len(clips)
    assert starts == pytest.approx([words[0].start for words in from_file], abs=0.1)
    assert max(delays) < delay  # seconds of audio, however fast the machine is


@pytest.mark.parametrize("seed", range(3))
def test_every_sound_is_in_exactly_one_piece_however_the_samples_arrive(seed, kids):
    rng, clips = np.random.default_rng(seed), [load_audio(clip) for clip in (KIDS, PENGUIN, COFFEE)]
    # The first eight run on without a pause, for longer than an utterance may be.
    pauses = [0] * 8 + list(rng.uniform(0, 5, 4))
    samples = np.concatenate([part for pause in pauses for part in (silence(pause), clips[rng.integers(3)])])

    def find_words(piece, language):
        return FoundWords(["Unfinished", "Finished."][piece.size // 320 % 2], kids.words, [])

    def cut(sizes):
        stream, ends = Stream(), np.cumsum(sizes)
        chunks = np.split(samples, ends[ends < len(samples)])
        pieces = [piece for chunk in chunks for piece in stream.add(chunk, find_words, last=chunk is chunks[-1])]
        return [(round(span.start * SAMPLE_RATE), round(span.duration * SAMPLE_RATE)) for span, _ in pieces]

    pieces, heard = cut(rng.integers(1, 30_000, 500)), np.zeros(len(samples), int)
    assert pieces == cut([])
    for start, size in pieces:
        heard[start : start + size] += 1
        assert size < 19 * SAMPLE_RATE
    assert heard.max() == 1
    assert heard[np.abs(samples) > 0.05].min() == 1


@pytest.mark.parametrize("text", ["Finished.", "Unfinished"])
def test_a_sentence_is_transcribed_once_and_before_its_pause_is_over(kids, text):
    live, found, read_at, shown_at = Stream(), FoundWords(text, kids.words, []), [], []
    for chunk in np.array_split(np.concatenate([load_audio(KIDS), silence(2)]), 60):
        shown_at += [live.received for _ in live.add(chunk, lambda *_: read_at.append(live.received) or found)]
    assert len(read_at) == len(shown_at) == 1
    assert shown_at[0] - read_at[0] > 0.2 * SAMPLE_RATE


def test_a_stream_that_is_behind_transcribes_nothing_twice(kids):
    talk, read = np.concatenate([*[load_audio(KIDS)] * 3, silence(2)]), []
    [(span, _)] = Stream().add(talk, lambda piece, _: read.append(piece.size) or kids)
    assert read == [round(span.duration * SAMPLE_RATE)]


def test_a_sentence_that_ends_just_as_the_talk_is_searched_is_shown_as_soon_as_any(kids):
    talk = np.concatenate([load_audio(KIDS)] * 3)
    for seconds in np.arange(2.6, 3.4, 0.1):
        live, samples = Stream(), np.concatenate([talk[-round(seconds * SAMPLE_RATE) :], silence(1)])
        assert [piece for chunk in np.array_split(samples, 40) for piece in live.add(chunk, lambda *_: kids)]


def test_a_language_chosen_within_the_pause_holds_for_the_sentence_before_it(kids):
    live, shown, asked = Stream(), [], []
    for chunk in np.array_split(np.concatenate([load_audio(KIDS), silence(1.2)]), 50):
        shown += live.add(chunk, lambda _, language: asked.append(language) or kids, "de" if asked else "auto")
    assert asked == ["auto", "de"]
    assert len(shown) == 1


def test_silence_is_not_hoarded():
    stream = Stream()
    assert not list(stream.add(silence(30), find_words=None))
    assert len(stream.pending) <= 3 * SAMPLE_RATE


def test_it_is_the_files_pipeline_and_a_chunk_sent_twice_is_heard_once(analyzer, kids):
    visitor, samples = Visitor(), np.concatenate([silence(5), load_audio(KIDS), silence(1.5)])
    chunk = Chunk(visitor="v", audio="a", offset=0, known=0)
    answer = hear(visitor, analyzer, chunk, samples)
    assert hear(visitor, analyzer, chunk, samples) == answer
    [found] = visitor.recordings["a"].words.values()
    assert [word.start - 5 for word in found.words] == pytest.approx([word.start for word in kids.words], abs=0.05)
    assert (answer["received"], len(answer["parts"])) == (samples.size, 1)
    with pytest.raises(MissingAudio):
        hear(visitor, analyzer, Chunk(visitor="v", audio="a", offset=samples.size + 1, known=0), samples)
