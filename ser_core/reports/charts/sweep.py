"""How the prediction moves as n grows, over what each word says alone."""

from ser_core.pipeline.hooks import NO_HOOKS, Hooks
from ser_core.reports.charts import LEGEND, colour, plain, slide
from ser_core.reports.documents import GRID, LAYOUT, Figure
from ser_core.reports.takes import AnalysedTake

MARKERS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "star", "x")
CURRENT = {
    "type": "rect",
    "yref": "paper",
    "y0": 0,
    "y1": 1,
    "fillcolor": "rgba(109,94,245,0.15)",
    "line": {"width": 0},
}


def sweep_figure(take: AnalysedTake, hooks: Hooks = NO_HOOKS) -> Figure:
    """For one utterance. The result's own n is shaded."""
    result = take.result
    steps = list(take.analysis.sweep(result.metric, hooks))
    current = min(result.n, len(steps)) if result.mode == "top" else result.n
    ns, data = list(range(1, len(steps) + 1)), []
    for index, emotion in enumerate(steps[0][1].probabilities):
        shared = {"x": ns, "name": plain(emotion), "legendgroup": emotion, "hovertemplate": "%{y:.0%}"}
        line = {
            "y": [round(top.probabilities[emotion], 3) for _, top, _ in steps],
            "mode": "lines+markers",
            "line": {"color": colour(emotion), "width": 3},
            "marker": {"symbol": MARKERS[index % len(MARKERS)], "size": 9},
        }
        bars = {
            "y": [round(alone.probabilities[emotion], 3) for *_, alone in steps],
            "marker": {"color": colour(emotion)},
        }
        data += [
            shared | line | {"type": "scatter"},
            shared | bars | {"type": "bar", "yaxis": "y2", "showlegend": False},
        ]
    share = {"range": [0, 1.03], "tickformat": ".0%", "gridcolor": GRID, "zeroline": False}
    names = [f"{n}. {plain(word.text)}" for n, (word, _, _) in zip(ns, steps, strict=True)]
    is_marked = result.mode != "manual" and current <= len(steps)
    layout = {
        "barmode": "stack",
        "xaxis": {
            "anchor": "y2",
            "tickvals": ns,
            "ticktext": names,
            "range": [0.5, len(ns) + 0.5],
            "ticklabeloverflow": "allow",
            "tickangle": -40,
            "tickfont": {"size": 14},
            "automargin": True,
            "showgrid": False,
        },
        "shapes": [CURRENT | {"x0": current - 0.5, "x1": current + 0.5}] if is_marked else [],
        "yaxis": share | {"domain": [0.42, 1], "title": {"text": "Top n words"}},
        "yaxis2": share | {"domain": [0, 0.33], "title": {"text": "Alone"}},
        "margin": {"l": 80, "r": 16, "t": 60, "b": 34},
    }
    title = f"The emotion as words are added by {result.metric}, and of each word alone"
    return {"data": data, "layout": LAYOUT | LEGEND | layout | slide(title, result, "word-by-word")}
