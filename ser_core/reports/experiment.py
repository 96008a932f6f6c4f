"""An experiment's results as CSV, Markdown, LaTeX and HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from ser_core.files import write_together
from ser_core.reports.documents import Figure, Table, csv_text, figure_html, html_document, markdown_text


@dataclass(frozen=True)
class Report:
    rows: list[dict[str, Any]]
    notes: list[str]
    parts: Sequence[Table | Figure]
    appendix: Sequence[Table] = ()  # for the HTML alone
    questions: Sequence[str] = ()
    further_rows: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)  # each for a CSV of its own

    def markdown(self, title: str) -> str:
        questions = "\n".join(f"{number}. {question}" for number, question in enumerate(self.questions, 1))
        tables = [part.markdown() for part in self.parts if isinstance(part, Table)]
        notes = markdown_text(" ".join(self.notes))
        return "\n\n".join(filter(None, [f"# {markdown_text(title)}", questions, notes, *tables])) + "\n"

    def html(self, title: str) -> str:
        body = [f"<p>{escape(note)}</p>" for note in (*self.questions, *self.notes)] + [
            part.html() if isinstance(part, Table) else figure_html(part) for part in (*self.parts, *self.appendix)
        ]
        return html_document(title, "".join(body))

    def write(self, out: Path, name: str, title: str) -> None:
        files = {
            ".csv": _csv(self.rows),
            **{f"-{own}.csv": _csv(rows) for own, rows in self.further_rows.items()},
            ".md": self.markdown(title),
            ".tex": "\n\n".join(part.latex() for part in self.parts if isinstance(part, Table)) + "\n",
            ".html": self.html(title),
        }
        write_together({out / f"{name}{suffix}": content for suffix, content in files.items()})


def _csv(rows: Sequence[Mapping[str, Any]]) -> str:
    return csv_text([{key: round(x, 2) if isinstance(x, float) else x for key, x in row.items()} for row in rows])
