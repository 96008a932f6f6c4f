"""Prediction and baseline on the plane of valence and arousal, derived from their class probabilities."""

import numpy as np

from ser_core.corpora.clips import emotion
from ser_core.reports.charts import LEGEND, SELECTED, colour, plain, slide
from ser_core.reports.documents import GRID, LAYOUT, Figure
from ser_core.types import Prediction, Result

# Pleasure and arousal of the emotion words in Russell and Mehrabian (1977). Neutral is put at the origin.
POSITIONS = {
    "neutral": (0.0, 0.0), "happy": (0.81, 0.51), "sad": (-0.63, -0.27), "angry": (-0.51, 0.59),
    "fearful": (-0.64, 0.60), "disgusted": (-0.60, 0.35), "surprised": (0.40, 0.67),
}  # fmt: skip
MOST = 0.5
NAME_SIDES = {"angry": "middle right", "fearful": "top center", "surprised": "top center"}
DERIVED = "Derived from the class probabilities, not measured.<br>Positions: Russell and Mehrabian (1977)"


def position(prediction: Prediction | None) -> tuple[float, float] | None:
    """None if most of the probability is on labels that have no position."""
    known = {
        label: chance
        for label, chance in (prediction.probabilities if prediction else {}).items()
        if emotion(label) in POSITIONS
    }
    if sum(known.values()) < MOST:
        return None
    points = [POSITIONS[emotion(label)] for label in known]
    valence, arousal = np.average(points, 0, list(known.values())).round(3).tolist()
    return valence, arousal


def plane_figure(result: Result) -> Figure:
    known = [emotion(label) for label in result.baseline.probabilities if emotion(label) in POSITIONS]
    others = [label for label in result.baseline.probabilities if emotion(label) not in POSITIONS]
    data: list[Figure] = [{
        "type": "scatter", "mode": "markers+text", "showlegend": False, "hoverinfo": "skip",
        "text": [f"  {label}  " for label in known],  # clear of a ring round the point
        "x": [POSITIONS[label][0] for label in known], "y": [POSITIONS[label][1] for label in known],
        "textposition": [NAME_SIDES.get(label, "bottom center") for label in known], "textfont": {"size": 14},
        "marker": {"color": [colour(label) for label in known], "size": 10},
    }]  # fmt: skip
    for name, prediction, marker in (
        ("Whole utterance", result.baseline, {"color": "#7c8aa0", "symbol": "square-open", "size": 26}),
        ("Selected words", result.prediction, {"color": SELECTED, "symbol": "circle-open", "size": 22}),
    ):
        if point := position(prediction):
            marker["line"] = {"width": 4}
            data.append(
                {"type": "scatter", "mode": "markers", "name": name, "x": point[:1], "y": point[1:], "marker": marker}
            )
    axis = {"range": [-1, 1], "gridcolor": GRID, "zerolinecolor": "#94a3b8"}
    note = DERIVED + (f"<br>Left out, for want of a position: {plain(', '.join(others))}" if others else "")
    layout = {
        "xaxis": axis | {"title": {"text": "Valence: negative to positive"}},
        "yaxis": axis | {"title": {"text": "Arousal: calm to excited"}},
        "annotations": [{"text": note, "x": 0, "y": -0.78, "showarrow": False, "font": {"size": 13}}],
        "margin": {"l": 70, "r": 16, "t": 60, "b": 60},
    }
    return {"data": data, "layout": LAYOUT | LEGEND | layout | slide("Valence and arousal", result, "valence-arousal")}
