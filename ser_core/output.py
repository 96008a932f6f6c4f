"""Lines for a terminal, which no file's name and no transcript can steer."""

import re
import sys

from tqdm import tqdm

# Control characters but the line break, and those that reorder a line.
STEERING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
MAX_NAMED = 5


def printable(text: str) -> str:
    return STEERING.sub(lambda found: ascii(found[0])[1:-1], text)


def show(result: str) -> None:
    """On standard output, above any progress bar."""
    tqdm.write(printable(result), sys.stdout)
    sys.stdout.flush()


def tell(message: object) -> None:
    """The same on standard error."""
    tqdm.write(printable(str(message)), sys.stderr)


def some(names: list[str], most: int = MAX_NAMED) -> str:
    """
    >>> some(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
