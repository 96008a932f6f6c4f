"""Which letters or tokens two versions of a text share."""

from collections.abc import Sequence

import numpy as np

RUN_BONUS = 3  # for a match that follows another, since letters match by chance and words do not


def letter_matches(first: str, second: str) -> list[tuple[int, int]]:
    return matches(list(map(ord, first)), list(map(ord, second)))


def matches(first: Sequence[int], second: Sequence[int]) -> list[tuple[int, int]]:
    """Pairs of places, in order, with the best score in all: 1 for each, and the bonus.

    difflib takes the longest run first, and so pairs a sentence that is said twice with the wrong take.
    """
    is_same = np.equal.outer(first, second)
    best = np.zeros((len(first) + 1, len(second) + 1), np.int32)  # for so many of each
    continued = np.zeros(len(second) + 1, np.int32)  # the same if the last two match, with the next match's bonus
    for row, same in enumerate(is_same):
        matched = same * (np.maximum(best[row], continued)[:-1] + 1)
        best[row + 1, 1:] = np.maximum.accumulate(np.maximum(best[row, 1:], matched))
        continued[1:] = same * (matched + RUN_BONUS)

    pairs: list[tuple[int, int]] = []
    row, column = is_same.shape
    while score := best[row, column]:
        if best[row - 1, column] == score:
            row -= 1
        elif best[row, column - 1] == score:
            column -= 1
        else:  # a run ends here, and starts where what is left of its score had been reached
            score += RUN_BONUS  # which its first match lacks
            while best[row, column] != score:
                row, column, score = row - 1, column - 1, score - 1 - RUN_BONUS
                pairs.append((row, column))
    return pairs[::-1]
