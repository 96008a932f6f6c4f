"""Splitting, scoring and selecting words."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser_core.pipeline.informativeness import LANGUAGE_MODELS, score_words
from ser_core.pipeline.selection import select
from ser_core.pipeline.text import tidy, tokenize
from ser_core.pipeline.utterances import Passage, TimedToken
from ser_core.types import Span

GPT2 = LANGUAGE_MODELS["en"]


@pytest.mark.parametrize(
    ("sentence", "surprisal", "rank", "unigram"),
    [
        (
            "Kids are talking by the door.",
            [14.404, 3.446, 9.694, 11.993, 1.817, 6.585],
            [2644, 1, 143, 98, 1, 17],
            [13.373, 8.742, 14.773, 8.257, 5.469, 14.143],
        ),
        (
            "Dogs are sitting by the door.",
            [15.233, 3.137, 12.341, 6.988, 1.854, 4.558],
            [28, 1, 658, 17, 1, 3],
            [15.139, 8.742, 15.756, 8.257, 5.469, 14.143],
        ),
    ],
)
def test_reference_scores(sentence, surprisal, rank, unigram):
    scores = score_words(tokenize(sentence), "en", GPT2)
    assert [score.surprisal for score in scores] == pytest.approx(surprisal, abs=0.3)
    # Neighbours in rank are nearly tied: 28 and 33 lie a quarter of a bit apart.
    assert [score.rank * 50257 for score in scores] == pytest.approx(rank, rel=0.25, abs=1.01)
    assert [score.unigram for score in scores] == pytest.approx(unigram, abs=0.001)


def test_apostrophes_and_tags_do_not_change_scores():
    plain, fancy = (score_words(tokenize(text), "en", GPT2) for text in ("I don't know", "[sighs] I don’t 😀 know"))
    assert plain == fancy


def test_punctuation_is_context_and_adds_to_no_word():
    bare, marked = (score_words(tokenize(text), "en", GPT2) for text in ("Well maybe", "Well, maybe!?"))
    assert marked[0].surprisal == pytest.approx(bare[0].surprisal, abs=0.01)
    assert abs(marked[1].surprisal - bare[1].surprisal) > 0.5


def test_unigram_surprisal_of_numbers_and_unknown_words():
    number, forty, three, selfie, nonsense = (
        s.unigram for s in score_words(tokenize("43 forty three selfie zxqvj"), "en", None)
    )
    assert number == pytest.approx(forty + three)
    assert selfie < nonsense < 27


@pytest.mark.parametrize(
    ("word", "language", "spoken"),
    [
        ("3rd", "en", "third"),
        ("10:30", "en", "ten thirty"),
        ("7:05", "en", "seven oh five"),
        ("50%", "en", "fifty percent"),
        ("1984", "en", "nineteen eighty four"),
        ("3.14", "en", "three point one four"),
        ("Dr.", "en", "doctor"),
        ("21", "ru", "двадцать один"),
        ("Ёлка", "ru", "ёлка"),
    ],
)
def test_spoken_forms(word, language, spoken):
    [token] = tokenize(word, language)
    assert (token.text, " ".join(token.spoken)) == (word, spoken)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I don't-don't-don't know", "I don't don't don't know"), ("No-no-no!", "No no no"), ("I-I think", "I I think"),
        ("An e-mail, bye-bye", "An e-mail bye-bye"), ("the-the e-mail", "the the e-mail"), ("1-1-1", "1-1-1"),
    ],
)  # fmt: skip
def test_a_stutter_is_several_words(text, words):
    assert [token.text for token in tokenize(text)] == words.split()


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("We left early. 0.2 They all stayed.", ["We", "They"]),
        ("We left early. 0 They all stayed.", ["We"]),
        ("We left 1.0 early today.", ["We"]),
        ("We left it... 0.5 early today.", ["We"]),
        ("we left 1.7 early", ["we", "early"]),
        ("we left early. 0.3 they all stayed", ["we", "they"]),
        ("Oh no! 0.3 They all stayed. 0.3 Why?", ["Oh", "Why"]),
        ("Oh no! 0.9 They all stayed.", ["Oh", "They"]),
        ("We saw Dr. 0.3 Who today.", ["We"]),
    ],
)
def test_an_utterance_ends_where_a_sentence_does_and_the_voice_pauses(marked, expected):
    """The numbers are pauses in seconds."""
    spans, time = [], 0
    for part in marked.split():
        if not part[0].isdigit():
            spans.append(Span(time, time + 0.3))
        time += float(part) if part[0].isdigit() else 0.3
    tokens = tokenize(" ".join(part for part in marked.split() if not part[0].isdigit()))
    utterances = Passage(list(map(TimedToken, tokens, spans)), "en").utterances()
    assert [utterance.tokens[0].text for utterance in utterances] == expected


@given(st.text() | st.text("019,.:$€%²½٣ aI'’-—<>[]/\n"), st.sampled_from(["en", "ru", "de", "pl", "hi", "tr", "fa"]))
def test_any_text_gives_alignable_words_in_order(text, language):
    tokens, rest = tokenize(text, language), tidy(text)
    for token in tokens:
        assert set(token.letters) <= set("ABCDEFGHIJKLMNOPQRSTUVWXYZ'|")
        assert token.letters
        rest = rest[rest.index(token.text) + len(token.text) :]
    assert all(0 < score.unigram < math.inf for score in score_words(tokens, language, None))


@given(st.lists(st.integers(0, 5), min_size=1, max_size=12), st.integers(1, 14))
def test_top_n_is_the_first_n_independent_words(scores, n):
    top = select(scores, n, "top")
    assert top == sorted(position for k in range(1, n + 1) for position in select(scores, k, "independent"))
    assert len(top) == min(n, len(scores))
    for left_out in set(range(len(scores))) - set(top):
        assert all((scores[kept], -kept) > (scores[left_out], -left_out) for kept in top)


def test_a_run_of_marks_is_bounded_and_a_run_of_non_words_is_one_lead():
    assert len(tidy("a" + "\u0301\u0316" * 20_000)) <= 31
    assert [(token.lead, token.text) for token in tokenize("< " * 20_000 + "yes, no")] == [
        ("< < < < ", "yes"),
        (", ", "no"),
    ]
