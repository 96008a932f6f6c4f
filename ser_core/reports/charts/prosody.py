"""Pitch and loudness, laid over the words of one utterance."""

import numpy as np

from ser_core.pipeline.prosody import contours
from ser_core.reports.charts import SELECTED, marked, plain, slide
from ser_core.reports.documents import GRID, LAYOUT, Figure
from ser_core.types import Result, extent

LOUDNESS_COLOUR = "#e69f00"


def prosody_figure(result: Result) -> Figure:
    words, spoken = result.words, extent(result.words)
    measured = contours(result.waveform, spoken)
    times, hertz = measured.times.astype(float).round(3).tolist(), measured.hertz.astype(float).round(1)
    pitch = {
        "type": "scatter", "mode": "markers", "name": "Pitch", "x": times, "hovertemplate": "%{y:.0f} Hz",
        "y": [value if np.isfinite(value) else None for value in hertz.tolist()],
        "marker": {"color": SELECTED, "size": 6},
    }  # fmt: skip
    loudness = {
        "type": "scatter", "mode": "lines", "name": "Loudness", "x": times, "hovertemplate": "%{y:.2f}",
        "y": measured.loudness.astype(float).round(3).tolist(), "yaxis": "y2",
        "line": {"color": LOUDNESS_COLOUR, "width": 3},
    }  # fmt: skip
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below", "line": {"color": GRID, "width": 1}}
    layout = {
        "xaxis": {
            "range": [spoken.start, spoken.end],
            "tickvals": [(word.start + word.end) / 2 for word in words],
            "ticktext": [f"<b>{plain(marked(word))}</b>" if word.selected else plain(marked(word)) for word in words],
            "ticklabeloverflow": "allow",
            "tickangle": -40,
            "automargin": True,
            "showgrid": False,
            "zeroline": False,
        },
        "yaxis": {"title": {"text": "Pitch (Hz, dots)"}, "gridcolor": GRID, "rangemode": "tozero", "zeroline": False},
        "yaxis2": {
            "title": {"text": "Loudness (line)"}, "overlaying": "y", "side": "right", "rangemode": "tozero",
            "showgrid": False, "zeroline": False, "tickmode": "auto",
        },
        "shapes": [
            band | {"x0": word.start, "x1": word.end, "fillcolor": f"rgba(109,94,245,{0.15 if word.selected else 0})"}
            for word in words
        ],
        "margin": {"l": 64, "r": 64, "t": 30, "b": 34},
    }  # fmt: skip
    title = "Pitch and loudness over the words, with those selected shaded"
    return {"data": [pitch, loudness], "layout": LAYOUT | layout | slide(title, result, "prosody")}
