# SPDX-License-Identifier: Apache-2.0
"""Read a module of this package as statements, each with the names that it binds and the names that it uses."""

from __future__ import annotations

import ast
import functools
from pathlib import Path
from typing import Iterator, NamedTuple

PACKAGE = "heat_fixes"
ROOT = Path(__file__).absolute().parents[2]


class Import(NamedTuple):
    module: str
    name: str | None  # None stands for the module itself


def path_of(module: str) -> Path:
    path = ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def is_own(module: str | None) -> bool:
    return str(module).partition(".")[0] == PACKAGE


class Module:
    def __init__(self, name: str) -> None:
        self.name = name
        self.lines = path_of(name).read_text(encoding="utf-8").splitlines(keepends=True)
        self.tree = ast.parse("".join(self.lines))
        self.definitions: dict[str, list[ast.stmt]] = {}
        self.imports: dict[str, Import] = {}  # from this package
        for statement in self.tree.body:
            if isinstance(statement, ast.ImportFrom) and is_own(statement.module):
                self.imports.update({bound_by(each): _imported(statement, each) for each in statement.names})
            elif not isinstance(statement, (ast.Import, ast.ImportFrom)):
                for bound in _bound_in(statement):
                    self.definitions.setdefault(bound, []).append(statement)


@functools.lru_cache(maxsize=None)
def read(name: str) -> Module:
    return Module(name)


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _imported(statement: ast.ImportFrom, alias: ast.alias) -> Import:
    child = f"{statement.module}.{alias.name}"
    return Import(child, None) if path_of(child).exists() else Import(str(statement.module), alias.name)


def _bound_in(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        yield statement.name
        return
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield bound_by(node)
