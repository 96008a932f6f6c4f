"""Tables and charts as CSV, Markdown, LaTeX and one-file HTML. In each, a user's text stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from tabulate import tabulate

type Figure = dict[str, Any]  # Plotly's. Its validating objects would take a fifth of an analysis's time

PLOTLY = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
CHART_SCRIPT = Path(__file__).with_name("chart.js")
GRID = "rgba(148,163,184,0.25)"
LAYOUT = {
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "font": {"family": "system-ui, sans-serif", "size": 16},
    "hoverlabel": {"bgcolor": "#1e293b", "font": {"size": 16}},
    "margin": {"l": 70, "r": 16, "t": 16, "b": 34},
    "showlegend": False,
    "dragmode": False,
    "autosize": True,
}
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em; color: #1e293b; }
.figure { height: 440px; } .sheet { overflow-x: auto; margin: 1.5em 0; } table { border-collapse: collapse; }
caption { text-align: left; font-weight: 600; } th, td { padding: 3px 12px; border-bottom: 1px solid #cbd5e1; }
td { text-align: right; white-space: nowrap; } td:first-child { text-align: left; }
"""
# tabulate's own escaping lets a row that begins with a bracket or a star run into the line break before it.
LATEX = str.maketrans(
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": "$<$", ">": "$>$", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {char: f"\\{char}" for char in "&%$#_{}"}
)


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Sequence[object]]  # the header first

    def text(self, style: str = "plain") -> str:
        """In one of tabulate's styles. The first column names the rows, and the others hold figures."""
        header, *body = self.rows
        alignment = ["left"] + ["right"] * (len(header) - 1)
        return tabulate(
            body, list(map(str, header)), style, colalign=alignment, disable_numparse=True, preserve_whitespace=True
        )

    def markdown(self) -> str:
        table = Table(markdown_text(self.title), [list(map(markdown_text, row)) for row in self.rows])
        return f"**{table.title}**\n\n{table.text('pipe')}"

    def latex(self) -> str:
        def escaped(cell: object) -> str:
            return str(cell).translate(LATEX)

        table = Table(escaped(self.title), [list(map(escaped, row)) for row in self.rows])
        opening = rf"\begin{{table*}}\centering\small\caption{{{table.title}}}"
        return "\n".join([opening, table.text("latex_raw"), r"\end{table*}"])

    def html(self) -> str:
        header, *body = self.rows
        table = tabulate(body, list(map(str, header)), "html", disable_numparse=True, stralign=None)
        table = table.replace("<table>", f"<table><caption>{escape(self.title)}</caption>", 1)
        return f'<div class="sheet" tabindex="0">{table}</div>'


def markdown_text(text: object) -> str:
    return re.sub(r"([|\\<*`]|\](?=\())", r"\\\1", str(text))


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """A text that a spreadsheet would run as a formula gets an apostrophe in front."""
    file = io.StringIO()
    writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        formulas = {
            name: f"'{cell}" for name, cell in row.items() if isinstance(cell, str) and re.match(r"\s*[-+=@]", cell)
        }
        writer.writerow({**row, **formulas})
    return file.getvalue()


def figure_json(figure: Figure) -> str:
    """Safe inside a script element."""
    from plotly import io as plotly_io

    return str(plotly_io.to_json(figure, validate=False))


def figure_html(figure: Figure) -> str:
    call = f"mountChart(document.currentScript.parentElement).draw({figure_json(figure)})"
    return f"<div><script>{call}</script></div>"


def html_document(title: str, body: str, style: str = "") -> str:
    """If it has charts it holds Plotly itself, so it opens offline."""
    needed = (PLOTLY, CHART_SCRIPT) if "<script>" in body else ()
    scripts = "".join(f"<script>{file.read_text(encoding='utf-8')}</script>" for file in needed)
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{STYLE}{style}</style>{scripts}<body><h1>{escape(title)}</h1>{body}"
    )
