"""A model's measured scores as text."""

from collections.abc import Mapping
from typing import Any

from ser_core.reports.documents import Table

SPREAD = "Percent. ± is the standard error when speakers are resampled."


def headline(figure: Mapping[str, float], digits: int = 0) -> str:
    """A score on the speakers that nothing was chosen on, with its spread where the card has that."""
    score, spread = ("final", "final_spread") if "final" in figure else ("all", "spread")
    text = f"{figure[score]:.{digits}f}"
    return f"{text} ± {figure[spread]:.{digits}f}" if spread in figure else text


def interval(estimate: float, low: float, high: float, digits: int = 1) -> str:
    return f"{estimate:+.{digits}f} [{low:+.{digits}f}, {high:+.{digits}f}]"


def model_report(results: Mapping[str, Any], labels: list[str]) -> str:
    parts = [" ".join([SPREAD, *results["notes"]])]
    for title, test in results["tests"].items():
        figures = test["figures"]
        if any("development" in figure for figure in figures.values()):
            rows = [[name, headline(figure, 1), figure.get("development", "")] for name, figure in figures.items()]
            parts.append(Table(title, [["", "Final", "Development"], *rows]).markdown())
        else:
            rows = [[name, headline(figure, 1)] for name, figure in figures.items()]
            parts.append(Table(title, [["", "Score"], *rows]).markdown())
        confusions = [[label, *counts] for label, counts in test["confusions"].items() if any(counts)]
        parts.append(Table("Whole utterance, clips", [["true \\ given", *labels], *confusions]).markdown())
    return "\n\n".join(parts) + "\n"
