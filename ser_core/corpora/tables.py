"""Tables as publishers and spreadsheets save them: text with any separator, or a workbook."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from ser_core.errors import InputError
from ser_core.files import read_text
from ser_core.output import some

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HEADER_LINES = 50  # in which the header must lie
MAX_NAMED_COLUMNS = 20


class ColumnError(InputError):
    """A column is missing, or is there twice."""

    def __init__(self, message: str, column: str) -> None:
        super().__init__(message)
        self.column = column


class Header(NamedTuple):
    """A line that may be the header."""

    cells: list[str]
    number: int
    records: Callable[[], Iterator[list[str]]]  # those under it


def column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def rows(table: Path, *columns: str, aliases: Mapping[str, str] | None = None) -> Iterator[dict[str, str]]:
    """The rows under the first line that names these columns, in any sheet, with the separator that this line uses."""
    aliases = aliases or {}
    try:
        header = _header(table, columns, aliases)
        names = _names(header.cells, aliases)
        ends = [column_name(cell) for cell in (header.cells[0], header.cells[-1])]
        for number, record in enumerate(header.records(), header.number + 1):
            cells = [cell.strip() for cell in record]
            if any(cells[len(names) :]):
                raise InputError(
                    f"Line {number} of {table} has more cells than the header. "
                    "Put quotes round any text that holds the separator."
                )
            if any(cells) and [column_name(cells[0]), column_name(cells[-1])] != ends:  # a header may come again
                yield dict(zip(names, cells + [""] * len(names), strict=False))
    except csv.Error as error:
        raise InputError(f"{table} is not a valid table ({error}). Look for a quote that is never closed.") from error


def _header(table: Path, columns: Sequence[str], aliases: Mapping[str, str]) -> Header:
    def meanings(header: Header) -> list[str]:
        return [aliases.get(name, name) for name in map(column_name, header.cells)]

    def likeness(header: Header) -> tuple[int, int]:
        return len({*columns, *aliases.values()} & set(meanings(header))), sum(map(bool, header.cells))

    tried = [Header([], 0, lambda: iter(()))]
    for header in _workbook_headers(table) if table.suffix.lower() in WORKBOOK_SUFFIXES else _text_headers(table):
        if set(columns) <= set(meanings(header)):
            for column in columns:
                both = [cell for cell, meaning in zip(header.cells, meanings(header), strict=True) if meaning == column]
                if len(both) > 1:
                    raise ColumnError(f"{table} has more than one column for the {column}: {some(both)}.", column)
            return header
        tried.append(header)
    nearest = max(tried, key=likeness)
    missing = next(column for column in columns if column not in meanings(nearest))
    found = some([cell.strip() for cell in nearest.cells if cell.strip()], MAX_NAMED_COLUMNS) or "none"
    raise ColumnError(f"{table} has no column for the {missing}. Its columns: {found}.", missing)


def _names(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    """A column under our own name is preferred, and then the earliest alias."""
    names = [column_name(cell) for cell in cells]
    names = [name if aliases.get(name, name) else "" for name in names]
    for alias, meaning in aliases.items():
        if meaning and alias in names and meaning not in names:
            names[names.index(alias)] = meaning
    return names


def _workbook_headers(table: Path) -> Iterator[Header]:
    has_merges = table.suffix.lower() != ".ods"  # that can be read
    try:
        with CalamineWorkbook.from_path(table) as workbook:
            sheets = [workbook.get_sheet_by_name(name, load_merged_cells=has_merges) for name in workbook.sheet_names]
    except (CalamineError, OSError) as error:
        raise InputError(f"{table} cannot be read as a workbook ({error}). Save it again, with no password.") from error
    for sheet in sheets:
        lines = [[_as_shown(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else []:
            for line in lines[top + 1 : bottom + 1]:  # as one speaker's cell beside all their rows
                line[column : column + 1] = lines[top][column : column + 1]
        for number, cells in enumerate(lines[:HEADER_LINES], 1):
            yield Header(cells, number, partial(iter, lines[number:]))


def _as_shown(cell: object) -> str:
    """A workbook stores 3 as 3.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _text_headers(table: Path) -> Iterator[Header]:
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", read_text(table))
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        for separator in "\t,;|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            yield Header(cells, number, partial(_records, lines, number, separator))


def _records(lines: list[str], start: int, separator: str) -> Iterator[list[str]]:
    def records(**dialect: Any) -> Iterator[list[str]]:
        return csv.reader(lines[start:], delimiter=separator, **dialect)

    if separator != "\t":
        return records(skipinitialspace=True, strict=True)
    try:
        deque(records(strict=True), maxlen=0)
    except csv.Error:  # publishers' tab-separated files leave quotes in their text as they are
        return records(quoting=csv.QUOTE_NONE)
    return records()
