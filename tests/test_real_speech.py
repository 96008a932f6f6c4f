"""Checks that need the corpora."""

from pathlib import Path

import numpy as np
import pytest

from ser_core import InputError
from ser_core.corpora import read
from ser_core.train.dataset import Dataset
from ser_core.train.recipe import Recipe

DEFAULT_RECIPE = Path(__file__).parents[1] / "training/default.toml"


def final_clips(folder):
    """The word boundaries and the neutral bias were fitted on the other speakers."""
    development = Recipe.load(DEFAULT_RECIPE).splits.development[folder.name]
    return [clip for clip in read(folder)[1] if clip.speaker not in development]


def test_word_boundaries_on_timit(analyzer, corpora):
    errors = []
    for clip in final_clips(corpora / "timit"):
        lines = clip.path.with_suffix(".wrd").read_text().splitlines()
        first, last, words = zip(*(line.split() for line in lines), strict=True)
        found = analyzer.analyze(clip.path, text=" ".join(words)).words
        errors += list(np.abs([(word.start, word.end) for word in found] - np.array([first, last], float).T / 16000))
    assert np.mean(errors) <= 0.025
    assert np.mean(np.array(errors) <= 0.050) >= 0.85


def test_noises_have_no_speech(analyzer, corpora):
    noises = sorted(corpora.glob("noise/*.opus"))
    assert noises
    for path in noises:
        with pytest.raises(InputError, match="No speech found"):
            analyzer.analyze(path)


@pytest.mark.parametrize("name", ["1007_IEO_SAD_MD", "1022_IEO_SAD_LO"])
def test_a_true_text_is_not_refused_because_the_draft_mishears_it(analyzer, corpora, name):
    [path] = corpora.glob(f"cremad/**/{name}.*")
    words = analyzer.analyze(path, "It's eleven o'clock.").words
    assert [word.text for word in words] == ["It's", "eleven", "o'clock"]
    assert min(word.confidence for word in words[1:]) > 0.5
    with pytest.raises(InputError):
        analyzer.analyze(path, "Don't forget a jacket.")


@pytest.mark.parametrize(
    ("name", "text", "refusal"),
    [("dog_4-183992-A-0", "dog barking", "does not match"), ("coughing_4-152995-A-24", "Pfft", "No speech found")],
)
def test_a_noise_is_not_speech_even_if_the_text_is_what_whisper_invents(analyzer, corpora, name, text, refusal):
    with pytest.raises(InputError, match=refusal):
        analyzer.analyze(corpora / f"noise/{name}.opus", text)


@pytest.mark.parametrize(
    ("path", "ending"),
    [
        ("ravdess/Actor_06/03-01-06-02-02-01-06.flac", ["the", "door"]),
        ("ravdess/Actor_06/03-01-06-02-01-02-06.flac", ["the", "door"]),  # and the aligner cannot spell these two
        ("cremad/**/1075_IEO_SAD_HI.*", ["11", "o'clock"]),
    ],
)
def test_a_shriek_or_a_murmur_that_the_detector_misses_is_still_speech(analyzer, corpora, path, ending):
    [clip] = corpora.glob(path)
    assert [word.text for word in analyzer.analyze(clip).words][-2:] == ending


@pytest.mark.parametrize(
    ("path", "text", "code", "name"),
    [
        ("natural/ru_8khz.flac", None, "ru", "Russian"),
        ("emodb/wav/03a01Fa.opus", "Der Lappen liegt auf dem Eisschrank.", "de", "German"),
        ("nemo/samples/EB0_neutral_13.opus", None, "pl", "Polish"),
    ],
)
def test_other_languages_never_get_english_scores(analyzer, corpora, path, text, code, name):
    analysis = analyzer.analyze(corpora / path, text=text)
    result = analysis.compare()
    assert (result.language, result.metric) == (code, "unigram")
    assert {(word.surprisal, word.rank) for word in result.words} == {(None, None)}
    with pytest.raises(InputError, match=f"unavailable.*{name}"):
        analysis.compare("surprisal")


def test_every_corpus_is_known_by_its_layout(corpora):
    expected = {
        "ravdess": ("ravdess", 1440), "emodb": ("emodb", 535), "nemo": ("nemo", 4481), "resd": ("resd", 1396),
        "plain-train": ("table", 1362), "plain-test": ("table", 89), "timit": ("timit", 80),
        "cremad": ("cremad", 6212), "accented-train": ("table", 505), "accented-test": ("table", 103),
    }  # fmt: skip
    for name, (layout, count) in expected.items():
        found, clips = read(corpora / name)
        assert (found, len(clips), all(clip.path.is_file() for clip in clips)) == (layout, count, True)


def test_the_default_recipe_keeps_held_out_sounds_apart(corpora):
    recipe = Recipe.load(DEFAULT_RECIPE)
    small = {"corpora": [{"name": "timit"}], "head": {"ordinary_neutral": None}}
    recipe = recipe.changed(small | {"evaluation": {"cross_validate": "timit", "folds": 2, "leave_out": []}})
    dataset = Dataset(recipe, corpora, {"timit": read(corpora / "timit")[1]})
    for training, held_out in zip(*(vars(dataset.sounds(side)).values() for side in (False, True)), strict=True):
        assert training
        assert held_out
        assert not set(training) & set(held_out)


def test_ordinary_speech_is_neutral(analyzer, corpora):
    labels = [analyzer.analyze(clip.path).compare().baseline.label for clip in final_clips(corpora / "plain-test")]
    assert labels.count("neutral") >= 0.85 * len(labels) > 0


def test_a_transcript_of_half_the_speech_is_noticed_and_a_whole_one_is_not_blamed(analyzer, corpora):
    for clip in read(corpora / "cremad")[1][7::700]:
        words = clip.text.split()
        assert not analyzer.analyze(clip.path, clip.text).notes
        assert "lacks some" in analyzer.analyze(clip.path, " ".join(words[: (len(words) + 1) // 2])).notes[-1]
