# SPDX-License-Identifier: Apache-2.0
"""Cut a module down to the statements that an engine can reach. Those keep their text and their comments."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from heat_fixes.exporting import source
from heat_fixes.exporting.reach import Reach

NEW_PACKAGE = "heat.patches"


def renamed(module: str) -> str:
    return NEW_PACKAGE + module[len(source.PACKAGE) :] if source.is_own(module) else module


def text_of(name: str, reach: Reach) -> str:
    module, wanted = source.read(name), reach.names[name]
    needed = [statement for each in wanted for statement in module.definitions.get(each, ())]
    lines = list(module.lines)
    for statement in module.tree.body:
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            _replace(lines, statement, _import_of(statement, wanted))
        elif statement in needed:
            for node in _left_out_in(statement, reach):
                _replace(lines, node, "")
        elif not isinstance(statement, ast.Expr):
            _replace(lines, statement, "")
    return _with_usual_gaps("".join(lines))


def _import_of(statement: ast.Import | ast.ImportFrom, wanted: set[str]) -> str:
    origin = getattr(statement, "module", None)
    aliases = [each for each in statement.names if source.bound_by(each) in wanted or origin == "__future__"]
    names = ", ".join(f"{each.name} as {each.asname}" if each.asname else each.name for each in aliases)
    if not names:
        return ""
    return f"from {renamed(origin)} import {names}\n" if origin else f"import {names}\n"


def _left_out_in(node: ast.AST, reach: Reach) -> Iterator[ast.AST]:
    left_out = list(reach.left_out_of(node))
    for child in ast.iter_child_nodes(node):
        if child in left_out:
            yield child.value if isinstance(child, ast.keyword) else child  # Python 3.8 has no place for a keyword
        else:
            yield from _left_out_in(child, reach)


def _replace(lines: list[str], node: Any, text: str) -> None:
    """Each node that is replaced has lines of its own. The comment above it goes with it."""
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())]) - 1
    while not text and first > 1 and lines[first - 1].lstrip().startswith("#"):
        first -= 1
    lines[first : node.end_lineno] = [text] + [""] * (node.end_lineno - first - 1)


def _with_usual_gaps(text: str) -> str:
    text = re.sub(r":\n\n+", ":\n", text)
    text = re.sub(r"\n{3,}(?= |from |import )", "\n\n", text)
    return re.sub(r"\n{4,}", "\n\n\n", text).rstrip() + "\n"
