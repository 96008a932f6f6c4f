"""Whether a text is what was said, judged by its spelling against a recogniser's."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from ser_core.pipeline.matching import letter_matches
from ser_core.pipeline.text import Token

# Similarities of two spellings, from 0 to 1. Unrelated sentences seldom reach 0.5.
SAME_SPEECH = 0.5
SURELY_ENGLISH = 0.72  # the aligner knows English only, and spells other languages less well than this


def spelling(tokens: Sequence[Token]) -> str:
    """As the aligner would write these words."""
    return "|".join(token.letters for token in tokens)


def similarity(first: str, second: str) -> float:
    return 2 * len(letter_matches(first, second)) / len(first + second) if first and second else 0.0


def mean_similarity(written: Sequence[str], recognised: Sequence[str]) -> float:
    """Segment by segment, so that the cost stays linear in a recording's length."""
    pairs = list(zip(written, recognised, strict=True))
    return sum(similarity(a, b) * len(a + b) for a, b in pairs) / sum(len(a + b) for a, b in pairs)


def unwritten_letters(tokens: Sequence[Token], recognised: str) -> int:
    """How many more letters a recogniser has than the text, both in all and in one place."""
    written = spelling(tokens)
    pairs = [(0, 0), *letter_matches(written, recognised), (len(written), len(recognised))]
    in_one_place = max(after - before for before, after in pairwise(heard - typed for typed, heard in pairs))
    return min(in_one_place, len(recognised) - len(written))


def heard_shares(tokens: Sequence[Token], recognised: str) -> list[float]:
    """For each word, the share of its letters that a recogniser's spelling has in their place."""
    return matched_shares([token.letters for token in tokens], recognised)


def matched_shares(pieces: Sequence[str], other: str) -> list[float]:
    """The same for any pieces of a spelling. None may be empty."""
    written = "|".join(pieces)
    is_matched = np.zeros(len(written), bool)
    is_matched[[place for place, _ in letter_matches(written, other)]] = True
    starts = accumulate((len(piece) + 1 for piece in pieces), initial=0)
    return [float(is_matched[start:][: len(piece)].mean()) for piece, start in zip(pieces, starts, strict=False)]
