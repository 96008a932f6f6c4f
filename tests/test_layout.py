"""Imports point one way, and name only what the package declares."""

import ast
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = sorted((ROOT / "ser_core").rglob("*.py"))
# Each part may import its own modules and those of the parts after it.
ORDER = [
    "cli", "arguments", "ui", "train", "batch", "__init__", "reports", "live", "analysis", "corpora", "pipeline",
    "inference", "examples", "types", "files", "output", "errors",
]  # fmt: skip
PROVIDED_BY_THE_PLATFORM = {"spaces"}


def nodes(file):
    return ast.walk(ast.parse(file.read_text(encoding="utf-8")))


def imports(file):
    for node in nodes(file):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("file", FILES, ids=lambda file: str(file.relative_to(ROOT)))
def test_imports_point_one_way(file):
    own = Path(file.relative_to(ROOT / "ser_core").parts[0]).stem
    for name in imports(file):
        library, part, *_ = *name.split("."), ""
        if library == "ser_core":
            assert ORDER.index(part if part in ORDER else "__init__") >= ORDER.index(own), name
            assert part != "train" or own in ("train", "cli"), "serving must not import training"
        assert library not in ("gradio", "fastapi", "starlette") or own == "ui", name


def test_a_function_imports_a_library_from_its_top():
    """Two threads that enter a library at once through its inner modules can deadlock."""
    for file in FILES:
        functions = (node for node in nodes(file) if isinstance(node, ast.FunctionDef))
        for node in (inner for function in functions for inner in ast.walk(function)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
                assert "." not in module or module.startswith("ser_core"), f"{file.name}: {module}"


def test_every_library_that_is_imported_is_declared():
    declared = set(re.findall(r"^[\w-]+", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    libraries = {name.partition(".")[0] for file in FILES for name in imports(file)}
    providers = packages_distributions()
    for library in libraries - set(sys.stdlib_module_names) - {"ser_core"} - PROVIDED_BY_THE_PLATFORM:
        assert declared & {name.lower().replace("_", "-") for name in providers[library]}, library
