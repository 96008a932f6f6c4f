"""A selection study's results as tables and a chart, for its report and for the page."""

import csv
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ser_core.reports.documents import GRID, LAYOUT, Figure, Table
from ser_core.reports.scores import interval
from ser_core.types import METRICS, MODES

type Row = Mapping[str, Any]

RESULTS = Path(__file__).with_name("results")  # copies from training/results, so that a wheel has them
NEW_SENTENCES = ", new sentences"  # after the features' name, where the test sentences were not trained on either
CONDITION_NAMES = {
    "surprisal": "Surprisal", "unigram": "Unigram", "rank": "Rank", "random": "Random words",
    "stretches": "Random stretches", "least": "Least informative", "first": "First words", "last": "Last words",
    "longest": "Longest words", "loudest": "Loudest words", "highest": "Highest words",
    "pooled": "Pooled frames", "other_order": "Other joining order",
    "baseline": "Whole file", "utterance": "First word to last", "all_words": "All words, no silence",
}  # fmt: skip
# Colour, dash and marker, so that no line is known by colour alone.
LINES = {
    "surprisal": ("#6d5ef5", "solid", "circle"), "unigram": ("#e69f00", "solid", "square"),
    "rank": ("#56b4e9", "solid", "diamond"), "random": ("#8b95a5", "dash", "x"),
    "stretches": ("#8b95a5", "dot", "cross"), "least": ("#d55e00", "dot", "triangle-down"),
    "first": ("#cc79a7", "dot", "triangle-left"), "last": ("#009e73", "dot", "triangle-right"),
    "longest": ("#0072b2", "dot", "triangle-up"), "pooled": ("#6d5ef5", "dashdot", "star"),
    "baseline": ("#64748b", "longdash", ""), "all_words": ("#64748b", "longdashdot", ""),
}  # fmt: skip


def shipped(name: str) -> list[Row]:
    return list(csv.DictReader((RESULTS / f"{name}.csv").read_text(encoding="utf-8").splitlines()))


class Findings:
    """Those of one feature set."""

    def __init__(self, rows: Iterable[Row], features: str) -> None:
        filled = ({name: cell for name, cell in row.items() if cell != ""} for row in rows)
        self.rows = {(row["metric"], row["mode"], int(row["n"])): row for row in filled if row["features"] == features}
        self.ns = sorted({n for _, mode, n in self.rows if mode in MODES})
        self.metrics = list(
            dict.fromkeys(metric for metric, mode, _ in self.rows if metric in METRICS and mode in MODES)
        )
        self.first_metric = next(metric for metric, _, _ in self.rows if metric in METRICS)
        checkpoint = self.rows["baseline", "whole", 0].get("checkpoint")
        self.name = features
        self.title = f"{features} ({checkpoint})" if checkpoint else features

    @classmethod
    def each(cls, rows: list[Row]) -> dict[str, "Findings"]:
        return {name: cls(rows, name) for name in dict.fromkeys(row["features"] for row in rows)}

    def tables(self) -> list[Table]:
        rivals = {
            "baseline": "the whole file",
            "utterance": "the speech from the first word to the last",
            "random": "as many random words",
            "selected": f"top n by {self.first_metric}",
        }
        differences = [
            self._by_n(f"points above {rival}, with the 95% interval paired by speaker", f"vs_{name}", _interval)
            for name, rival in rivals.items()
        ]
        tables = [self.grid(), self._by_n("accuracy with the controls", "accuracy", _spread), *differences]
        tables += [self.equal_durations(n) for n in sorted({n for _, mode, n in self.rows if mode == "share"})]
        return [table for table in tables if len(table.rows) > 1]

    def grid(self) -> Table:
        """As the paper lays out its tables."""
        figures = {"accuracy": "accuracy", "f1": "F1"}
        lines = [
            ["", *(f"{CONDITION_NAMES[metric]} {figure}" for metric in self.metrics for figure in figures.values())]
        ]
        for mode, n in dict.fromkeys(key[1:] for key in self.rows if key[0] in METRICS and key[1] in MODES):
            rows = [self.rows[metric, mode, n] for metric in self.metrics]
            lines.append([f"{mode} {n}", *(_spread(row, name, published=True) for row in rows for name in figures)])
        whole = [_spread(self.rows["baseline", "whole", 0], name, published=True) for name in figures]
        lines.append([CONDITION_NAMES["baseline"], *whole * len(self.metrics)])
        beside = ", and the paper's in brackets" if any("paper_accuracy" in row for row in self.rows.values()) else ""
        return Table(f"{self.title}: percent, mean ± standard deviation over folds{beside}", lines)

    def equal_durations(self, share: int) -> Table:
        rows = {metric: row for (metric, *rest), row in self.rows.items() if rest == ["share", share]}
        titles = {
            f"vs_{rival}{paired}": f"Above {name}, over {groups}"
            for rival, name in (("random", "random words"), ("selected", self.first_metric))
            for paired, groups in (("", "speakers"), ("_by_sentence", "sentences"))
        }
        columns = [column for column in titles if any(column in row for row in rows.values())]
        lines = [["", "Accuracy", *(titles[column] for column in columns)]]
        for metric, row in rows.items():
            differences = (_interval(row, column) if column in row else "" for column in columns)
            lines.append([CONDITION_NAMES[metric], _spread(row, "accuracy"), *differences])
        return Table(f"{self.title}: {share}% of the words' time, in points with 95% intervals", lines)

    def _by_n(self, title: str, column: str, cell: Callable[[Row, str], str]) -> Table:
        lines = [["", *(f"n = {n}" for n in self.ns)]]
        for metric, mode in dict.fromkeys(key[:2] for key, row in self.rows.items() if column in row):
            if mode == "share":
                continue
            ns = [0] if mode == "whole" else self.ns
            rows = [self.rows.get((metric, mode, n), {}) for n in ns]
            cells = [cell(row, column) if column in row else "" for row in rows]
            lines.append([_name(metric, mode), *[""] * (len(self.ns) - len(cells)), *cells])
        return Table(f"{self.title}: {title}", lines)

    def confusions(self, condition: tuple[str, str, int]) -> Table:
        counts = json.loads(self.rows[condition]["confusions"])
        lines = [["true \\ given", *counts], *([label, *row] for label, row in counts.items())]
        return Table(f"{self.title}: {condition_name(condition)}, clips", lines)

    def figure(self, prefix: str = "") -> Figure:
        """Accuracy against n. With the prefix "paper_" it is the published one."""
        data, column = [], f"{prefix}accuracy"
        for metric, (colour, dash, marker) in LINES.items():
            rows = [self.rows.get((metric, "top", n) if marker else (metric, "whole", 0), {}) for n in self.ns]
            values = {n: float(row[column]) for n, row in zip(self.ns, rows, strict=True) if column in row}
            if values:
                data.append({
                    "type": "scatter", "name": CONDITION_NAMES[metric], "x": list(values), "y": list(values.values()),
                    "mode": "lines+markers" if marker else "lines", "marker": {"symbol": marker or None, "size": 10},
                    "line": {"color": colour, "dash": dash, "width": 4 if dash == "solid" else 2},
                    "hovertemplate": "%{y:.1f}%",
                })  # fmt: skip
        axes: Figure = {
            "xaxis": {"title": {"text": "Top n words"}, "tickvals": self.ns, "gridcolor": GRID},
            "yaxis": {"title": {"text": "Accuracy (%), the paper" if prefix else "Accuracy (%)"}, "gridcolor": GRID},
            "legend": {"orientation": "h", "y": -0.2, "font": {"size": 14}},
        }
        whose = "the paper" if prefix else "ours"
        axes["meta"] = {
            "title": f"Accuracy from the top n words, {whose}: {self.title}",
            "file": f"{column}-{self.name}",
        }
        return {"data": data, "layout": LAYOUT | axes | {"showlegend": True, "margin": {"l": 70, "r": 16, "t": 30}}}


def condition_name(condition: tuple[str, str, int]) -> str:
    metric, mode, n = condition
    if mode == "share":
        return f"{CONDITION_NAMES[metric]}, {n}% of the time"
    return f"{_name(metric, mode)}, n = {n}" if n else CONDITION_NAMES[metric]


def _name(metric: str, mode: str) -> str:
    return (
        f"{CONDITION_NAMES[metric]}, {'top n' if mode == 'top' else 'n-th alone'}"
        if metric in METRICS
        else CONDITION_NAMES[metric]
    )


def _spread(row: Row, column: str, published: bool = False) -> str:
    beside = f" ({float(row[f'paper_{column}']):.1f})" if published and f"paper_{column}" in row else ""
    return f"{float(row[column]):.1f} ± {float(row[f'{column}_sd']):.1f}{beside}"


def _interval(row: Row, column: str) -> str:
    return interval(float(row[column]), float(row[f"{column}_low"]), float(row[f"{column}_high"]))
