"""The letters that a text and a recogniser's spelling share."""

from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from ser_core.pipeline.matching import RUN_BONUS, letter_matches
from ser_core.pipeline.text import tokenize
from ser_core.pipeline.transcript_check import SURELY_ENGLISH, heard_shares, similarity, spelling, unwritten_letters
from ser_core.types import DOUBTFUL

SPELLINGS = st.text("AB|", max_size=7)


def score(pairs):
    return len(pairs) + RUN_BONUS * sum((a + 1, b + 1) == after for (a, b), after in pairwise(pairs))


@given(SPELLINGS, SPELLINGS)
def test_no_other_pairs_in_order_score_more(first, second):
    every_choice = [
        list(zip(ours, theirs, strict=True))
        for count in range(len(first) + 1)
        for ours in combinations(range(len(first)), count)
        for theirs in combinations(range(len(second)), count)
        if all(first[a] == second[b] for a, b in zip(ours, theirs, strict=True))
    ]
    found = letter_matches(first, second)
    assert found in every_choice
    assert score(found) == max(map(score, every_choice))


def test_what_is_said_twice_is_matched_with_its_own_take():
    tokens = tokenize("Kids are talking by the door. Once upon a time there was a spreadsheet. " * 2)
    heard = "|".join(f"KIDSARE|TALKING|BY|THE|{door}|ONCE|UPON|A|TIME|THERE|WAS|A|SPRASHET" for door in ("DORE", "DOR"))
    assert min(heard_shares(tokens, heard)) >= DOUBTFUL
    assert similarity(spelling(tokens), heard) > SURELY_ENGLISH


def test_unwritten_letters_are_counted_wherever_they_stand():
    tokens = tokenize("Kids talk")
    assert unwritten_letters(tokens, "KIDS|TALK") == 0
    assert unwritten_letters([], "WELL|") == 5
    for heard in ("WELL|KIDS|TALK", "KIDS|WELL|TALK", "KIDS|TALK|WELL"):
        assert unwritten_letters(tokens, heard) == 5
