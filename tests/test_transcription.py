"""Whisper: the draft, its correction, and other checkpoints."""

import json
import weakref
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import transformers
from media import DATA, KIDS, KIDS_WORDS, PENGUIN, SPREADSHEET, hiss, silence

from ser_core import Analyzer, InputError
from ser_core.cli import main
from ser_core.pipeline.audio import load_audio
from ser_core.pipeline.decoding import skips_speech
from ser_core.pipeline.language_detection import by_language
from ser_core.pipeline.segments import Segment
from ser_core.pipeline.transcribed_words import complete_and_time
from ser_core.pipeline.transcript import Chunk, Transcript
from ser_core.pipeline.transcription import TRANSCRIBERS, EncodedSpeech
from ser_core.pipeline.whisper_tokens import whisper_tokens
from ser_core.types import SAMPLE_RATE, Span

TINY = "openai/whisper-tiny"


@pytest.mark.parametrize(
    "draft",
    [
        "I opened the door of the fridge and found a penguin.",
        "I opened a door of the bridge, and found a penguin in it.",
        "The door of the fridge",
        "Something else entirely. " * 9,
    ],
)
def test_a_draft_changes_nothing_but_the_number_of_passes(draft, monkeypatch):
    encoded, passes = EncodedSpeech(load_audio(PENGUIN), TRANSCRIBERS[0]), []
    plain = encoded.transcribe("en")
    network = encoded.decoder.network
    monkeypatch.setattr(encoded.decoder, "network", lambda *given: passes.append(1) or network(*given))
    drafted = encoded.transcribe("en", draft, per_pass=12)
    assert drafted.text == plain.text
    assert drafted.confidence == pytest.approx(plain.confidence, abs=0.02)
    assert len(passes) == 1 or draft != plain.text


def test_following_close_ties_changes_only_a_doubtful_text():
    speech, changed = load_audio(KIDS), 0
    for seed in range(6):
        noise = np.random.default_rng(seed).normal(0, speech.std(), speech.size).astype(np.float32)
        encoded = EncodedSpeech(speech + noise, TRANSCRIBERS[0])
        greedy, best = encoded.transcribe("en"), encoded.transcribe("en", branches=3)
        assert encoded.transcribe("en", greedy.text, per_pass=12, branches=3).text == best.text
        changed += best.text != greedy.text
    assert changed
    assert EncodedSpeech(speech, TRANSCRIBERS[0]).transcribe("en", branches=3).text == "Kids are talking by the door."


@pytest.mark.parametrize(
    ("branch", "greedy", "skips"),
    [
        ("I know it.", "Yes. I know it.", True),
        ("I know it.", "I know it, and so do all of you.", True),
        ("I went away.", "I went a way.", False),
        ("Yes, I know it.", "Yes. I knew it.", False),
    ],
)
def test_a_branch_may_change_words_but_not_drop_a_sentence(branch, greedy, skips):
    vocabulary = whisper_tokens(TRANSCRIBERS[-1])
    assert skips_speech(vocabulary.encode(branch), vocabulary.encode(greedy), vocabulary) == skips


def test_the_better_transcriber_is_asked_only_when_in_doubt(analyzer, monkeypatch):
    asked, transcribe = [], EncodedSpeech.transcribe

    def spy(self, *given, **named):
        asked.append(self.vocabulary.checkpoint)
        return transcribe(self, *given, **named)

    monkeypatch.setattr(EncodedSpeech, "transcribe", spy)
    analyzer.analyze(KIDS)
    assert asked == [TRANSCRIBERS[0]]
    analyzer.analyze(DATA / "symbols.flac")
    assert asked[1:] == list(TRANSCRIBERS)


@pytest.mark.parametrize("text", [None, "kids are talking"])
def test_a_noise_that_the_aligner_cannot_spell_is_refused_without_whisper(analyzer, monkeypatch, text):
    monkeypatch.setattr(EncodedSpeech, "__init__", None)
    with pytest.raises(InputError, match="No speech found"):
        analyzer.analyze((np.concatenate([silence(1), hiss(2 * SAMPLE_RATE), silence(1)]), SAMPLE_RATE), text)


@pytest.fixture
def heard(monkeypatch):
    """Each pass of a Whisper encoder, with the number of earlier encodings that were still in memory."""
    passes, alive, encode = [], weakref.WeakSet(), EncodedSpeech.__init__

    def spy(self, speech, checkpoint):
        passes.append(SimpleNamespace(checkpoint=checkpoint, seconds=speech.size / SAMPLE_RATE, kept=len(alive)))
        alive.add(self)
        encode(self, speech, checkpoint)

    monkeypatch.setattr(EncodedSpeech, "__init__", spy)
    return passes


def test_each_transcriber_hears_a_clip_once_before_its_text_is_refused(analyzer, heard):
    with pytest.raises(InputError, match="does not match"):
        analyzer.analyze(KIDS, "Mañana llueve mucho.", language="es")
    assert [each.checkpoint for each in heard] == list(TRANSCRIBERS)


@pytest.mark.parametrize("text", [None, "Dogs are sitting by the door. " * 5])
def test_a_long_recording_does_not_keep_the_encodings_of_every_segment(analyzer, heard, text):
    analyzer.analyze((np.tile(np.concatenate([load_audio(KIDS), silence(4)]), 5), SAMPLE_RATE), text, language="en")
    assert len(heard) >= 5
    assert max(each.kept for each in heard) < len(TRANSCRIBERS)


def test_in_a_long_segment_only_the_doubtful_sentence_is_heard_again(analyzer, heard):
    clips = [load_audio(clip) for clip in (SPREADSHEET, PENGUIN, DATA / "symbols.flac")]
    together = np.concatenate([part for clip in clips for part in (clip, silence(0.6))])
    *sure, doubtful = analyzer.analyze((together, SAMPLE_RATE)).sentences
    assert sure == ["Once upon a time there was a spreadsheet.", "I opened the door of the fridge and found a penguin."]
    assert doubtful.startswith("Don't email the cafe, because 50% of NASA")
    [again] = [each.seconds for each in heard if each.checkpoint == TRANSCRIBERS[-1]]
    assert again == pytest.approx(clips[-1].size / SAMPLE_RATE, abs=1)


def test_a_stretch_that_whisper_skipped_may_have_a_skip_of_its_own(monkeypatch):
    said = {KIDS: "Kids are talking by the door.", SPREADSHEET: "Once upon a time there was a spreadsheet."}
    order = [KIDS, SPREADSHEET] * 2
    clips = [np.concatenate([load_audio(clip), silence(0.6)]) for clip in order]
    edges = np.cumsum([0, *map(len, clips)]) / SAMPLE_RATE
    phrases = [Span(start, end) for start, end in pairwise(edges)]

    def transcript(*chosen):
        return Transcript(tuple(Chunk(word, 1) for clip in chosen for word in said[clip].split()), 0)

    def first_sentence_only(part, language):
        middles = (edges[:-1] + edges[1:]) / 2
        return transcript(order[np.searchsorted(middles, part.span.start)])

    monkeypatch.setattr(Segment, "transcribe", first_sentence_only)
    segment = Segment(np.concatenate(clips), phrases, TRANSCRIBERS)
    completed, words = complete_and_time(segment, transcript(KIDS), "en")
    assert completed == transcript(*order)
    assert [np.searchsorted(edges, word.span.start, "right") - 1 for word in words] == [
        place for place, clip in enumerate(order) for _ in said[clip].split()
    ]


@pytest.mark.parametrize("is_multilingual", [True, False])
def test_any_whisper_from_a_folder_can_transcribe(tmp_path, capsys, is_multilingual):
    """As fine-tuning leaves one: with no languages in its settings. An English-only one has a token fewer."""
    model = transformers.WhisperForConditionalGeneration.from_pretrained(TINY)
    if not is_multilingual:
        model.resize_token_embeddings(model.config.vocab_size - 1)
    model.save_pretrained(tmp_path)
    (tmp_path / "generation_config.json").unlink()
    transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained(tmp_path)
    assert main(["analyze", str(KIDS), "--transcriber", str(tmp_path), "--json"]) == 0
    assert [word["text"] for word in json.loads(capsys.readouterr().out)["words"]][2:] == KIDS_WORDS[2:]


def test_a_transcriber_must_be_a_whisper():
    with pytest.raises(InputError, match="not a Whisper checkpoint"):
        Analyzer(transcriber="openai-community/gpt2")


@pytest.mark.parametrize(
    ("letters", "text", "confidence", "kept"),
    [
        ("U", "you", -1.8, ""),  # pouring water
        ("HU", "H-", -1.1, ""),  # a sneeze
        ("AL", "All", -1.9, "All"),
        ("GG", "Greg.", -0.3, "Greg."),
    ],
)
def test_stray_letters_do_not_confirm_a_guess(letters, text, confidence, kept, monkeypatch):
    heard = Transcript((Chunk(text, 0.1),), confidence)
    whisper = SimpleNamespace(transcribe=lambda *_: heard, no_speech=lambda: 0.65)
    monkeypatch.setattr(Segment, "emissions", SimpleNamespace(spelling=letters))
    monkeypatch.setattr(Segment, "encoded", lambda *_: whisper)
    assert Segment(silence(1), [Span(0, 1)], TRANSCRIBERS).draft("en").text == kept


@pytest.mark.parametrize("is_speech", [True, False])
def test_whispers_doubt_drops_no_speech_that_the_detector_and_the_aligner_both_hear(kids, is_speech, monkeypatch):
    guess = Transcript((Chunk("Мимо", 0.1),), -1.4)
    whisper = SimpleNamespace(transcribe=lambda *_: guess, no_speech=lambda: 0.85)
    monkeypatch.setattr(Segment, "encoded", lambda *_: whisper)
    phrases = [Span(0, kids.words[-1].end)]
    sound = kids.waveform if is_speech else hiss(kids.waveform.size)
    segment = Segment(sound, phrases, TRANSCRIBERS)
    segment.emissions = Segment(kids.waveform, phrases, TRANSCRIBERS).emissions  # as a bark has letters
    assert segment.draft("ru").text == ("Мимо" if is_speech else "")


@pytest.mark.parametrize(("is_speech", "language"), [(True, "en"), (False, "ru")])
def test_a_sound_without_letters_changes_no_language(kids, is_speech, language, monkeypatch):
    monkeypatch.setattr(EncodedSpeech, "language_evidence", lambda _: {"en": 0, "ru": -5})
    sound = kids.waveform if is_speech else hiss(kids.waveform.size)
    segment = Segment(sound, [Span(0, kids.words[-1].end)], TRANSCRIBERS)
    assert [own for _, own in by_language(segment, "ru")] == [language]
