"""What people bring, through the Python interface."""

import json
import shutil

import numpy as np
import pytest
from media import (
    BAD_FILES,
    DATA,
    KIDS,
    KIDS_WORDS,
    PENGUIN,
    SPREADSHEET,
    cut_off,
    silence,
    with_bytes,
    write,
    write_tracks,
)

from ser_core import InputError
from ser_core.pipeline import audio
from ser_core.pipeline.alignment import Emissions, align, alphabet
from ser_core.pipeline.audio import cut, load_audio
from ser_core.pipeline.text import tokenize
from ser_core.reports.terminal import as_text
from ser_core.types import SAMPLE_RATE, Span


def times(analysis):
    return np.array([(word.start, word.end) for word in analysis.words])


def assert_same(analysis, clean, shift=0):
    assert [word.text for word in analysis.words] == KIDS_WORDS
    assert times(analysis) - shift == pytest.approx(times(clean), abs=0.041)
    assert analysis.compare().baseline.label == clean.compare().baseline.label


@pytest.fixture(scope="module")
def speech():
    return np.concatenate([silence(0.4), load_audio(KIDS), silence(0.4)])


@pytest.fixture(scope="module")
def clean(analyzer, speech, tmp_path_factory):
    return analyzer.analyze(write(tmp_path_factory.mktemp("clean") / "clean.wav", speech))


@pytest.mark.parametrize(
    ("container", "codec", "rate", "options"),
    [
        ("wav", "pcm_u8", 16_000, {}),
        ("wav", "pcm_s16le", 8_000, {}),
        ("wav", "pcm_s16le", 24_414, {}),
        ("wav", "pcm_s24le", 96_000, {}),
        ("wav", "pcm_s32le", 44_100, {}),
        ("flac", "flac", 48_000, {}),
        ("mp3", "libmp3lame", 44_100, {}),
        ("ipod", "aac", 44_100, {}),
        ("ogg", "libopus", 48_000, {}),
        ("webm", "libopus", 48_000, {"live": "1"}),
        ("aiff", "pcm_s16be", 22_050, {}),
        ("mp4", "aac", 48_000, {"video": True}),
    ],
)
def test_formats_under_a_misleading_name(analyzer, speech, clean, tmp_path, container, codec, rate, options):
    path = write(tmp_path / "запись 1.MP3", speech, container, codec, rate, **options)
    assert_same(analyzer.analyze(path), clean)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: [x, x],
        lambda x: [0 * x, x],
        lambda x: [x, -x],
        lambda x: [x * (channel == 3) for channel in range(8)],
        lambda x: x / 10,
        lambda x: x * 10,
        lambda x: x + 0.2,
    ],
    ids=["stereo", "one channel", "one inverted", "the fourth of eight", "quieter", "floats beyond 1", "offset"],
)
def test_channels_and_level(analyzer, speech, clean, tmp_path, change):
    assert_same(analyzer.analyze(write(tmp_path / "clip.wav", change(speech))), clean)


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("adts", "aac")])
@pytest.mark.parametrize(
    "change",
    [
        lambda content: content + bytes(3000),
        lambda content: content + b"TAG" + b"A title".ljust(125),
        lambda content: content[: len(content) // 8] + b"abcdefghijklmnopqrstuvwxyz" + content[len(content) // 8 :],
    ],
    ids=["padding", "a tag", "stray bytes"],
)
def test_a_stream_with_other_bytes_in_it(analyzer, speech, tmp_path, container, codec, change):
    file = write(tmp_path / "clean", speech, container, codec, 44_100)
    assert_same(analyzer.analyze(with_bytes(tmp_path / "clip", change(file.read_bytes()))), analyzer.analyze(file))


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("adts", "aac")])
@pytest.mark.parametrize("rate", [48_000, 24_000])
def test_two_files_joined(analyzer, speech, tmp_path, container, codec, rate):
    second = load_audio(PENGUIN)
    parts = (
        write(tmp_path / "a", [speech] * 2, container, codec, 48_000),
        write(tmp_path / "b", second, container, codec, rate),
    )
    analysis = analyzer.analyze(with_bytes(tmp_path / "both", b"".join(part.read_bytes() for part in parts)))
    assert (analysis.words[0].text, analysis.words[-1].text) == ("Kids", "penguin")
    assert analysis.waveform.size == pytest.approx(speech.size + second.size, abs=0.3 * SAMPLE_RATE)


def test_a_file_that_is_damaged_throughout_is_refused(speech, tmp_path):
    content = bytearray(write(tmp_path / "clean", np.tile(speech, 4), "ipod", "aac", 44_100).read_bytes())
    content[2000:-8000] = np.random.default_rng(0).bytes(len(content) - 10_000)
    with pytest.raises(InputError, match="damaged"):
        load_audio(with_bytes(tmp_path / "clip", content))


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_sound_tracks(analyzer, speech, clean, tmp_path, container):
    def analyze(*tracks, **settings):
        return analyzer.analyze(write_tracks(tmp_path / "video", tracks, container, **settings))

    late, other = analyze((3, speech)), load_audio(PENGUIN)
    assert times(late) - 3 == pytest.approx(times(clean), abs=0.041)
    assert_same(analyze((0, 0 * speech), (0, speech)), clean)
    both = analyze((0, speech), (0, np.concatenate([0 * speech, other])))
    assert (both.words[0].text, both.words[-1].text) == ("Kids", "penguin")
    assert_same(analyze((0, speech), (0, other), languages=["eng", "deu"]), clean)


def test_silence_shifts_the_times(analyzer, speech, clean, tmp_path):
    path = write(tmp_path / "clip.wav", np.concatenate([silence(3.21), speech, silence(20)]))
    assert_same(analyzer.analyze(path), clean, shift=3.21)


def test_clipped_and_broken_samples_give_finite_results(analyzer, speech, tmp_path):
    samples = (speech * 30).clip(-1, 1)
    samples[9000:9003] = np.nan, np.inf, -np.inf
    result = analyzer.analyze(write(tmp_path / "clip.wav", samples)).compare()
    json.dumps(result.to_dict(), allow_nan=False)
    assert sum(result.prediction.probabilities.values()) == pytest.approx(1)


def test_whatever_follows_a_wav_files_samples_is_never_read(speech, tmp_path, monkeypatch):
    clean, opened = write(tmp_path / "clean.wav", speech), []
    padded = with_bytes(tmp_path / "padded.wav", clean.read_bytes() + bytes(2**20) + b"!")
    monkeypatch.setattr(audio, "decode", lambda file, decode=audio.decode: opened.append(file) or decode(file))
    assert np.array_equal(load_audio(padded), speech)
    assert len(opened[0].getvalue()) == clean.stat().st_size


def test_a_streamed_wav_without_a_length(analyzer, speech, clean, tmp_path):
    path = write(tmp_path / "clip.wav", speech, codec="pcm_s16le")
    content, unknown = path.read_bytes(), b"\xff" * 4
    size = content.index(b"data") + 4
    path.write_bytes(content[:4] + unknown + content[8:size] + unknown + content[size + 4 :])
    assert_same(analyzer.analyze(path), clean)


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_name_the_cause(analyzer, tmp_path, name):
    make, message = BAD_FILES[name]
    with pytest.raises(InputError, match=message):
        analyzer.analyze(make(tmp_path / name))


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("ipod", "aac"),
        ("ogg", "libopus"),
        ("webm", "libopus"),
        ("aiff", "pcm_s16be"),
    ],
)
def test_cut_off_files(speech, tmp_path, container, codec):
    with pytest.raises(InputError, match="cut off"):
        load_audio(cut_off(write(tmp_path / "clip", speech, container, codec)))


def test_a_long_file_that_states_no_length_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("ser_core.pipeline.audio.MAX_MINUTES", 0.1)
    with pytest.raises(InputError, match="longer than the limit"):
        load_audio(write(tmp_path / "clip.webm", silence(9), "webm", "libopus", live="1"))


def test_a_name_that_looks_like_a_protocol_is_just_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(KIDS, "concat:a.flac")
    assert np.array_equal(load_audio("concat:a.flac"), load_audio(KIDS))


def test_one_word(analyzer, kids, tmp_path):
    word = np.pad(cut(kids.waveform, kids.words[2].start, kids.words[2].end), 4000)
    result = analyzer.analyze(write(tmp_path / "clip.wav", word)).compare()
    assert [word.text.lower() for word in result.words] == ["talking"]
    assert result.prediction == result.baseline


@pytest.mark.parametrize(
    ("clip", "text", "written", "longest"),
    [
        (
            "numbers",
            "Dr. Smith paid $43,000 for 11 cats — on the 3rd at 10:30 ? 😀 [laughs]",
            "Dr. Smith paid $43,000 for 11 cats on the 3rd at 10:30",
            "$43,000",
        ),
        (
            "symbols",
            "Don’t e-mail the café, because 50% of <b>NASA</b> =1+1.",
            "Don’t e-mail the café because 50% of <b>NASA</b> =1+1",
            "=1+1",
        ),
    ],
)
def test_words_are_shown_as_written_and_timed_as_spoken(analyzer, clip, text, written, longest):
    words = analyzer.analyze(DATA / f"{clip}.flac", text=text).words
    assert [word.text for word in words] == written.split()
    slowest = max(words, key=lambda word: word.span.duration)
    assert slowest.text == longest
    assert slowest.span.duration > 0.9
    assert sum(word.span.duration for word in words) > 0.85 * (words[-1].end - words[0].start)
    assert np.isfinite([(word.surprisal, word.unigram, word.rank) for word in words]).all()


@pytest.mark.parametrize(
    "text", ["KIDS ARE TALKING BY THE DOOR", "kids are talking by the door", " Kids are\r\ntalking\nby the door.\n"]
)
def test_case_and_spacing_change_nothing(analyzer, kids, text):
    typed = analyzer.analyze(KIDS, text=text)
    assert [word.text for word in typed.words] == text.strip(".\n").split()
    assert np.array_equal(times(typed), times(kids))
    assert [word.surprisal for word in typed.words] == [word.surprisal for word in kids.words]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My hovercraft is full of eels.", "does not match"),
        ("Kids are talking by the door. " * 40, "does not match"),
        ("a " * 25_001, "limit of 50,000"),
        ("?! 😀 [laughs]", "has no words"),
    ],
    ids=["other", "too long", "past the limit", "no words"],
)
def test_wrong_transcripts(analyzer, text, message):
    with pytest.raises(InputError, match=message):
        analyzer.analyze(KIDS, text=text)


def test_typed_words_that_nobody_said_are_marked_named_and_not_selected(analyzer, kids, clean, speech, tmp_path):
    file = write(tmp_path / "clip.wav", speech)
    result = analyzer.analyze(file, text="Kids are talking by the door, very loudly today").compare()
    assert [word.text for word in result.words if word.doubtful] == ["very", "loudly", "today"]
    assert [word.text for word in result.words if word.selected] == ["Kids", "talking", "by", "door"]
    assert times(result)[:6] == pytest.approx(times(clean), abs=0.002)
    assert "“very loudly today”" in result.to_dict()["notes"][0]
    assert "today (?)" in as_text(result)
    assert (min(word.confidence for word in kids.words) > 0.5, kids.notes) == (True, [])


@pytest.mark.parametrize("text", ["Well, um, kids are talking by the door", "Kids are talking very much by the door"])
def test_unspoken_words_anywhere_leave_the_others_their_times(analyzer, kids, text):
    analysis = analyzer.analyze(KIDS, text=text)
    spoken = [(word.start, word.end) for word in analysis.words if word.confidence]
    assert np.array(spoken) == pytest.approx(times(kids), abs=0.025)
    assert np.diff(times(analysis).ravel()).min() >= 0


def test_one_wrong_typed_word_is_marked_and_can_be_selected(analyzer):
    words = analyzer.analyze(KIDS, text="Kids are whispering by the door").compare(n=1, metric="unigram").words
    assert [(word.text, word.selected) for word in words if word.doubtful] == [("whispering", True)]


@pytest.mark.parametrize(("clip", "text"), [(PENGUIN, "I opened the door of the fridge"), (KIDS, "Kids are talking")])
def test_speech_that_was_not_typed_is_named(analyzer, clip, text):
    [note] = analyzer.analyze(clip, text=text).notes
    assert "lacks some of the speech" in note


@pytest.mark.parametrize("pause", [0.3, 0.8])
def test_a_sentence_40_db_below_its_neighbours_is_found(analyzer, tmp_path, pause):
    parts = [load_audio(PENGUIN), load_audio(KIDS) / 100, load_audio(SPREADSHEET)]
    samples = np.concatenate([np.pad(part, (0, round(pause * SAMPLE_RATE))) for part in parts])
    room = np.random.default_rng(0).normal(0, 2e-5, samples.size)
    analysis = analyzer.analyze(write(tmp_path / "clip.wav", samples + room))
    assert [words[-1].text for words in analysis.utterances] == ["penguin", "door", "spreadsheet"]


def test_the_same_word_twice(analyzer):
    first, second = (word for word in analyzer.analyze(PENGUIN).words if word.text == "the")
    assert first.end < second.start
    assert first.surprisal != second.surprisal


@pytest.mark.parametrize("typed", [False, True])
def test_a_long_recording_keeps_its_times(analyzer, kids, tmp_path, typed):
    round_ = np.concatenate([kids.waveform, silence(0.7), load_audio(SPREADSHEET), silence(1.3)])
    text = "Kids are talking by the door. Once upon a time there was a spreadsheet. " * 20
    analysis = analyzer.analyze(write(tmp_path / "long.wav", np.tile(round_, 20)), text=text if typed else None)
    starts = [word.start for word in analysis.words if word.text == "talking"]
    assert starts == pytest.approx(kids.words[2].start + np.arange(20) * round_.size / SAMPLE_RATE, abs=0.05)
    assert [words[0].text for words in analysis.utterances] == ["Kids", "Once"] * 20


def test_half_an_hour_of_typed_text_follows_a_changing_speaking_rate():
    rng = np.random.default_rng(0)
    words = tokenize(" ".join(rng.choice(["kids", "are", "talking", "by", "the", "door"], 3600)))
    ids, planted, firsts = alphabet(), [0, 0], []
    for place, word in enumerate(words):
        firsts.append(len(planted) * 0.02)
        for letter in word.letters + "|":
            planted += [ids.index(letter)] + [0] * (6 if place < 1800 else 1)
    letters = np.full((len(planted) + 5, len(ids)), -12, np.float32)
    letters[np.arange(len(letters)), [*planted, 0, 0, 0, 0, 0]] = -0.01
    [spans] = align(words, [Emissions(Span(0, len(letters) * 0.02), letters, np.zeros(2 * len(letters), bool))])
    assert [span.start for span in spans] == pytest.approx(firsts, abs=0.13)


def test_a_tag_that_is_not_utf8_is_no_obstacle(speech, tmp_path):
    file = write(tmp_path / "tagged.wav", speech)
    content = file.read_bytes()
    assert b"Lavf" in content
    file.write_bytes(content.replace(b"Lavf", "Звук".encode("cp1251")))
    assert load_audio(file).size == speech.size
