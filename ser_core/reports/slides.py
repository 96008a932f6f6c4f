"""Our findings as four slides, each one sentence and one chart. A test holds each sentence to the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ser_core.reports.charts import SELECTED
from ser_core.reports.documents import GRID, LAYOUT, Figure
from ser_core.reports.findings import NEW_SENTENCES, Findings, shipped

GREY, ORANGE, GREEN = "#7c8aa0", "#d55e00", "#009e73"
POINTS = [-41, 9]  # above the whole utterance: the same axis on every slide that has it
LABEL_POINTS = 3.8  # of that axis, which one label fills
WIDE_FONT, NARROW_FONT = 24, 13  # pixels


class Point(NamedTuple):
    x: float
    value: float
    low: float
    high: float


class Line(NamedTuple):
    name: str
    colour: str
    points: list[Point]


@dataclass(frozen=True)
class Slide:
    step: str
    sentence: str
    source: str
    lines: list[Line]
    x_title: str = "Most surprising words heard"
    x_suffix: str = ""

    def figure(self, font: int = WIDE_FONT) -> Figure:
        chart = _against_the_whole(self, font) if len(self.lines[0].points) > 1 else _effects(self, font)
        meta = {"title": self.sentence, "subtitle": self.source, "file": self.step.lower().replace(" ", "-")}
        layout = LAYOUT | {"font": {"family": "system-ui, sans-serif", "size": font}, "meta": meta}
        return {"data": chart["data"], "layout": layout | chart["layout"]}


def slides() -> list[Slide]:
    ravdess, cremad = (Findings.each(shipped(name)) for name in ("paper", "words-cremad"))
    paper = _published(ravdess["wav2vec2"])
    new_sentences = cremad["default" + NEW_SENTENCES]
    return [
        Slide(
            "The claim",
            "The paper reports that the four most surprising words beat the whole utterance.",
            "Kakouros (2025), arXiv:2506.02239, Table 1: 63.2% against 59.8% on RAVDESS. It gives no intervals.",
            [paper],
        ),
        Slide(
            "What we find",
            "In our tests, the most surprising words never clearly beat the whole utterance.",
            "Actors never trained on, with 95% intervals. CREMA-D has 76 actors and twelve sentences.",
            [
                paper,
                _measured("RAVDESS", ORANGE, ravdess["wav2vec2-middle"], "surprisal", "top"),
                _measured("CREMA-D", SELECTED, cremad["default"], "surprisal", "top"),
            ],
        ),
        Slide(
            "Why",
            "A longer word says more about the emotion, and being surprising adds little.",
            "Single words of CREMA-D, one standard deviation apart in their clip. 95% intervals over sentences.",
            [
                _effect("Longer", SELECTED, "duration"),
                _effect("More surprising", ORANGE, "surprisal"),
                _effect("Later", GREY, "position"),
            ],
            "Gain for the true emotion (points)",
        ),
        Slide(
            "What it means",
            "Hear more speech: in equal time, surprising words only match random ones.",
            "CREMA-D, on actors and sentences never trained on, with 95% intervals.",
            [
                _measured("Surprising words", SELECTED, new_sentences, "surprisal", "share"),
                _measured("Random words", GREY, new_sentences, "random", "share"),
                _measured("Last words", GREEN, new_sentences, "last", "share"),
            ],
            "Share of the speech heard",
            "%",
        ),
    ]


def _published(findings: Findings) -> Line:
    whole = float(findings.rows["baseline", "whole", 0]["paper_accuracy"])
    gains = {n: float(findings.rows["surprisal", "top", n]["paper_accuracy"]) - whole for n in findings.ns}
    return Line("The paper", GREY, [Point(n, gain, gain, gain) for n, gain in gains.items()])


def _measured(name: str, colour: str, findings: Findings, metric: str, mode: str) -> Line:
    points = [
        Point(key[2], *(float(row[f"vs_utterance{end}"]) for end in ("", "_low", "_high")))
        for key, row in findings.rows.items()
        if key[:2] == (metric, mode)
    ]
    return Line(name, colour, points)


def _effect(name: str, colour: str, term: str) -> Line:
    [row] = (
        row
        for row in shipped("words-cremad-effects")
        if (row["outcome"], row["model"], row["term"]) == ("evidence", "together", term)
    )
    return Line(
        name, colour, [Point(0, *(float(row[column]) for column in ("slope", "sentence_low", "sentence_high")))]
    )


def _title(text: str, font: int) -> Figure:
    return {"text": text, "font": {"size": font}, "standoff": 8}


def _intervals(points: Sequence[Point], font: int) -> Figure:
    return {
        "array": [point.high - point.value for point in points],
        "arrayminus": [point.value - point.low for point in points],
        "thickness": font / 8,
        "width": 0,
    }


def _against_the_whole(slide: Slide, font: int) -> Figure:
    xs = sorted({point.x for line in slide.lines for point in line.points})
    width = xs[-1] - xs[0]
    data = [
        {
            "type": "scatter", "mode": "lines+markers", "name": line.name, "hovertemplate": "%{y:+.1f}",
            # A little apart, so that no interval hides another.
            "x": [point.x + (place - (len(slide.lines) - 1) / 2) * width / 90 for point in line.points],
            "y": [point.value for point in line.points], "error_y": _intervals(line.points, font),
            "line": {"color": line.colour, "width": font / 4, "dash": "dot" if line.colour == GREY else "solid"},
            "marker": {"size": font * 0.6},
        }
        for place, line in enumerate(slide.lines)
    ]  # fmt: skip
    labels, below = [], float("inf")
    for line in sorted(slide.lines, key=lambda line: -line.points[-1].value):
        text = f'<b><span style="color:{line.colour}">{line.name}</span></b>'
        if line.points[-1].x < xs[-1]:  # its end lies among the other lines
            labels.append({"text": text, "x": xs[0], "y": line.points[1].high, "yanchor": "bottom"})
            continue
        below = min(line.points[-1].value, below - LABEL_POINTS)
        labels.append({"text": text, "x": 1, "xref": "paper", "y": below})
    labels.append({"text": "Whole utterance", "x": xs[0], "y": 0, "yanchor": "top"})
    layout = {
        "xaxis": {
            "title": _title(slide.x_title, font), "tickvals": xs, "ticksuffix": slide.x_suffix,
            "range": [xs[0] - width / 20, xs[-1] + width / 20], "showgrid": False, "zeroline": False,
        },
        "yaxis": {
            "title": _title("Accuracy gained (points)", font), "range": POINTS, "dtick": 10,
            "tickformat": "+d", "gridcolor": GRID, "zerolinecolor": GREY, "zerolinewidth": 3, "labelalias": {"+0": "0"},
        },
        "annotations": [{"showarrow": False, "xanchor": "left"} | label for label in labels],
        "margin": {"l": 4.8 * font, "r": (10.5 if slide.x_suffix else 6.5) * font, "t": 24, "b": 3.8 * font},
    }  # fmt: skip
    return {"data": data, "layout": layout}


def _effects(slide: Slide, font: int) -> Figure:
    data = [
        {
            "type": "scatter", "mode": "markers+text", "name": line.name, "hoverinfo": "skip",
            "x": [line.points[0].value], "y": [f"<b>{line.name}</b> "], "error_x": _intervals(line.points, 2 * font),
            "texttemplate": "%{x:+.1f}", "textposition": "top center", "marker": {"color": line.colour, "size": font},
        }
        for line in slide.lines
    ]  # fmt: skip
    layout = {
        "xaxis": {
            "title": _title(slide.x_title, font), "tickformat": "+d", "dtick": 2,
            "gridcolor": GRID, "zerolinecolor": GREY, "zerolinewidth": 3, "labelalias": {"+0": "0"},
        },
        "yaxis": {"range": [len(data) - 0.5, -0.5], "showgrid": False},
        "margin": {"l": 10.5 * font, "r": font, "t": 24, "b": 3.8 * font},
    }  # fmt: skip
    return {"data": data, "layout": layout}
