"""Plotly figures, as plain dicts."""

import zlib
from html import escape
from pathlib import Path

from ser_core.corpora.clips import emotion
from ser_core.types import Result, Word

# Okabe and Ito's palette, which colour-blind viewers can tell apart.
COLOURS = {
    "neutral": "#8b95a5", "happy": "#e69f00", "sad": "#0072b2", "angry": "#d55e00", "fearful": "#cc79a7",
    "disgusted": "#009e73", "surprised": "#56b4e9",
}  # fmt: skip
OTHER_COLOURS = ("#ddcc77", "#aa4499", "#44aa99", "#999933", "#cc6677")  # Paul Tol's, for a lab's own labels
SELECTED, UNSELECTED = "#6d5ef5", "rgba(148,163,184,0.55)"
LEGEND = {"showlegend": True, "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "font": {"size": 14}}}


def colour(label: str) -> str:
    return COLOURS.get(emotion(label)) or OTHER_COLOURS[zlib.crc32(label.encode()) % len(OTHER_COLOURS)]


def slide(title: str, result: Result, kind: str) -> dict[str, dict[str, str]]:
    """The part of a layout that titles and names a chart when it is saved."""
    return {"meta": {"title": plain(title), "file": f"{Path(result.file).stem}-{kind}"}}


def marked(word: Word) -> str:
    """With a question mark if it may not be what was said."""
    return f"{word.text} (?)" if word.doubtful else word.text


def plain(text: str) -> str:
    """Plotly reads tags in text."""
    return escape(text, quote=False)
