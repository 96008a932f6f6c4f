"""The words' bars over the waveform."""

import math
from typing import Any

import numpy as np

from ser_core.pipeline.audio import cut
from ser_core.reports.charts import SELECTED, UNSELECTED, marked, plain, slide
from ser_core.reports.documents import GRID, LAYOUT, Figure
from ser_core.reports.takes import how_selected
from ser_core.types import SAMPLE_RATE, Result

AXIS_TITLES = {"surprisal": "Surprisal (bits)", "unigram": "Unigram (bits)", "rank": "Rank (normalised)"}

# In pixels.
MARGIN = {"l": 58, "r": 12, "t": 22, "b": 28}
NARROWEST_BAR = 24  # that a finger can hit. A chart that needs more room than it has scrolls sideways
LARGEST_LABEL, SMALLEST_LEVEL_LABEL, SLANTED_LABEL = 26, 14, 14
NARROWEST_FOR_SCORE, NARROWEST_FOR_RANK = 36, 60
TICK_SPACING, SCORE_HEIGHT = 35, 24
LOWEST_FOR_NAMES = 280  # on the waveform too

LETTER_WIDTH = 0.7  # of the font's size, for bold letters in a wide font
SLANT = 40  # degrees
MAX_LABELLED_WORDS, MAX_LETTERS = 90, 18  # no utterance has more words; a whole long recording gets bare bars
WAVEFORM_SHARE = 0.22  # of the height
WAVEFORM_POINTS, WAVEFORM_MARGIN_SECONDS = 700, 0.15


class WordsChart:
    """Fitted to a size in pixels, which is by default a slide's."""

    def __init__(self, result: Result, width: float | None = None, height: float = 400) -> None:
        self.result, self.words = result, result.words
        self.times, self.peaks = _envelope(result)
        self.names = [_shortened(marked(word)) for word in self.words]
        self.is_labelled = len(self.words) <= MAX_LABELLED_WORDS
        sides = MARGIN["l"] + MARGIN["r"]
        needed = sides + NARROWEST_BAR * len(self.words) if width and self.is_labelled else 0
        self.width, self.height = max(width or 1280, needed), height - MARGIN["t"] - MARGIN["b"]
        self.bar_width = (self.width - sides) / len(self.words)
        self.names_sounds = self.bar_width >= NARROWEST_FOR_RANK and self.height >= LOWEST_FOR_NAMES
        self.waveform_top = 2.1 if self.names_sounds else 1.05  # the waveform itself reaches 1

    def figure(self) -> Figure:
        result, is_rank = self.result, self.result.metric == "rank"
        scores = [getattr(word, result.metric) for word in self.words]
        labels, label_height = self._labels()
        bars_height = max(1, self.height * (1 - WAVEFORM_SHARE) - label_height)
        if is_rank:
            scale = {"type": "log", "range": [-5.3, 0.6], "dtick": 2, "exponentformat": "power"}
        else:
            scale = {"range": [0, max(score or 0 for score in scores) / max(0.5, 1 - SCORE_HEIGHT / bars_height)]}
        layout = {
            "margin": MARGIN | {"autoexpand": False},
            "xaxis": labels | {"range": [-0.5, len(self.words) - 0.5], "automargin": False},
            "yaxis": scale | {
                "domain": [min(0.7, WAVEFORM_SHARE + label_height / self.height), 1], "gridcolor": GRID,
                "title": {"text": AXIS_TITLES[result.metric], "font": {"size": 14}}, "zeroline": False,
                "nticks": max(2, round(bars_height / TICK_SPACING)),
            },
            "xaxis2": {
                "anchor": "y2", "ticksuffix": " s", "range": [self.times[0], self.times[-1]], "showgrid": False,
                "zeroline": False, "tickangle": 0,
            },
            "yaxis2": {"domain": [0, WAVEFORM_SHARE], "range": [-1.05, self.waveform_top], "visible": False},
        }  # fmt: skip
        meta = slide(f"How informative each word is, with those selected ({how_selected(result)})", result, "words")
        return {"data": [self._bars(scores, is_rank), *self._waveform()], "layout": LAYOUT | layout | meta}

    def targets(self) -> dict[str, Any]:
        """Where the page lays its buttons: over each bar, and over each word's sound as shares of the width."""
        first, span = self.times[0], self.times[-1] - self.times[0]
        words = [
            {
                "text": marked(word), "start": word.start, "end": word.end, "selected": word.selected,
                "left": (word.start - first) / span, "width": word.span.duration / span,
            }
            for word in (self.words if self.is_labelled else [])
        ]  # fmt: skip
        return {"margin": MARGIN, "waveform": WAVEFORM_SHARE, "words": words}

    def _labels(self) -> tuple[dict[str, Any], float]:
        """The axis that names the words, and the height that it needs."""
        if not self.is_labelled:
            return {"tickvals": []}, 10
        letters = max(map(len, self.names))
        size, angle = min(LARGEST_LABEL, self.bar_width / (LETTER_WIDTH * letters)), 0
        height = 1.5 * size
        if size < SMALLEST_LEVEL_LABEL:
            size = min(SLANTED_LABEL, self.bar_width / 1.1)
            angle = SLANT if self.bar_width * math.sin(math.radians(SLANT)) > 1.25 * size else 90
            height = size * (1 + LETTER_WIDTH * letters * math.sin(math.radians(angle)))
        text = [
            f"<b>{plain(name)}</b>" if word.selected else plain(name)
            for name, word in zip(self.names, self.words, strict=True)
        ]
        axis = {"tickvals": list(range(len(text))), "ticktext": text, "tickfont": {"size": size}, "tickangle": -angle}
        return axis | {"ticklabeloverflow": "allow"}, height + 6

    def _bars(self, scores: list[float | None], is_rank: bool) -> Figure:
        narrowest, template = (NARROWEST_FOR_RANK, "%{y:.1~e}") if is_rank else (NARROWEST_FOR_SCORE, "%{y:.1f}")
        stripes = ["/" if word.doubtful else "" for word in self.words]
        return {
            "type": "bar",
            "x": list(range(len(scores))),  # not the words themselves, or a repeated word would share one bar
            "y": scores,
            "marker": {
                "color": [SELECTED if word.selected else UNSELECTED for word in self.words],
                **({"pattern": {"shape": stripes, "fillmode": "overlay", "fgcolor": "white"}} if any(stripes) else {}),
            },
            "texttemplate": template if self.bar_width >= narrowest else "",
            "textposition": "outside",
            "cliponaxis": False,
            "hovertext": [plain(name) for name in self.names],
            "hovertemplate": "%{hovertext}: %{y:.3~g}<extra></extra>",
        }

    def _waveform(self) -> list[Figure]:
        words, below = self.words, {"xaxis": "x2", "yaxis": "y2", "hoverinfo": "skip"}
        spans = {
            "type": "bar",
            "x": [(word.start + word.end) / 2 for word in words],
            "width": [word.end - word.start for word in words],
            "y": [self.waveform_top + 1.05] * len(words),
            "text": [plain(name) for name in self.names] if self.names_sounds else None,
            "textposition": "inside",
            "insidetextanchor": "end",
            "textangle": 0,
            "textfont": {"size": 14},
            "base": -1.05,
            "marker": {
                "color": ["rgba(109,94,245,0.3)" if word.selected else "rgba(148,163,184,0.08)" for word in words],
                "line": {"color": GRID, "width": 1 if self.is_labelled else 0},
            },
        }
        wave = {
            "type": "scatter",
            "x": self.times + self.times[::-1],
            "y": self.peaks + [-peak for peak in self.peaks[::-1]],
            "mode": "none",
            "fill": "toself",
            "fillcolor": "#7c8aa0",
        }
        return [spans | below, wave | below]


def _envelope(result: Result) -> tuple[list[float], list[float]]:
    """Times round the words, and the waveform's peak about each from 0 to 1."""
    start = max(0.0, result.words[0].start - WAVEFORM_MARGIN_SECONDS)
    samples = cut(result.waveform, start, result.words[-1].end + WAVEFORM_MARGIN_SECONDS)
    step = max(2, samples.size // WAVEFORM_POINTS)
    peaks = np.ptp(samples[: samples.size // step * step].reshape(-1, step), axis=1).astype(float)
    times = start + (np.arange(len(peaks)) + 0.5) * step / SAMPLE_RATE
    return times.round(3).tolist(), (peaks / max(peaks.max(), 1e-9)).round(2).tolist()


def _shortened(name: str) -> str:
    return name if len(name) <= MAX_LETTERS else f"{name[: MAX_LETTERS - 1]}…"
