"""A result as a data frame, as a Plotly figure, and as it shows itself in Jupyter."""

from html import escape
from typing import TYPE_CHECKING, Any

from ser_core.reports.cards import CARDS_STYLE, comparison
from ser_core.reports.charts import SELECTED, UNSELECTED, marked
from ser_core.reports.charts.words import MAX_LABELLED_WORDS, WordsChart
from ser_core.reports.takes import Labelled, how_selected
from ser_core.reports.word_table import word_rows
from ser_core.types import Result

if TYPE_CHECKING:
    from pandas import DataFrame

MAYBE_MISSING = ("pause_before", "surprisal", "rank", "f0_mean", "f0_range")
NOTEBOOK_WIDTH, TALLEST_BAR = 900, 80  # pixels


def frame(result: Result) -> "DataFrame":
    from pandas import DataFrame

    numbers = [*MAYBE_MISSING, *(f"prediction_p_{label}" for label in result.baseline.probabilities)]
    return DataFrame(word_rows(result)).astype(dict.fromkeys(numbers, float))


def figure(result: Result) -> Any:
    from plotly import graph_objects

    chart = graph_objects.Figure(WordsChart(result, NOTEBOOK_WIDTH).figure())
    return chart.update_layout(height=400, paper_bgcolor="white")


def html(result: Result) -> str:
    """With no script, so that it also shows offline and in a notebook that is only being read."""
    words = result.words[:MAX_LABELLED_WORDS]
    highest = max(word.score(result.metric) for word in words)
    bars = "".join(
        f'<span style="text-align:center" title="{word.score(result.metric):.3g}">'
        f'<span style="display:block;height:{TALLEST_BAR * word.score(result.metric) / highest:.0f}px;'
        f'background:{SELECTED if word.selected else UNSELECTED}"></span>{escape(marked(word))}</span>'
        for word in words
    )
    more = f", the first {len(words)} of {len(result.words)} words" if len(result.words) > len(words) else ""
    style = CARDS_STYLE.read_text(encoding="utf-8")
    lines = [f"{result.file}: {how_selected(result)}{more}", *result.notes]
    return (
        f'<div class="ser tex2jax_ignore mathjax_ignore"><style>.ser {{{style}}}</style>'
        + "".join(f"<p>{escape(line)}</p>" for line in lines)
        + f'<div style="display:flex;flex-wrap:wrap;align-items:end;gap:0.6em;margin:0.6em 0">{bars}</div>'
        + f"{comparison(Labelled(result))}</div>"
    )
