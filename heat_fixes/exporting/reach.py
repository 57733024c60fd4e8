# SPDX-License-Identifier: Apache-2.0
"""Find the statements of this package that an engine can reach from some names."""

from __future__ import annotations

import ast
import collections
from typing import Collection, Iterable, Iterator

from heat_fixes.exporting import source

# Only the commands and the docs read these fields of a Fix.
NOT_FOR_ENGINES = {"borrows", "changes", "convergence_only", "effect", "engine_wide", "findings", "origin", "risks"}
NOT_FOR_ENGINES |= {"runs_before"}  # the patch has the fixes in their order
# Only this package calls into these, so a member that no reached statement names is not needed.
OWN_CLASSES = ("Fix", "FixLog")


class Reach:
    """`unset` has the fields that none of the fixes sets. A loop over one of them would never run."""

    def __init__(self, roots: Iterable[tuple[str, str]], unset: Collection[str] = ()) -> None:
        self.unset = unset
        self.names: dict[str, set[str]] = collections.defaultdict(set)  # those that each module has to bind
        self.members = {"__init__", "summary"}
        while True:
            known = set(self.members)
            self.names.clear()
            for module, name in roots:
                self._add(module, name)
            if self.members == known:
                return

    def left_out_of(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the children of a node that are not needed."""
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Fix":
            yield from (each for each in node.keywords if each.arg in NOT_FOR_ENGINES)
        elif isinstance(node, ast.ClassDef) and node.name in OWN_CLASSES:
            yield from (each for each in node.body if _name_of(each) not in self.members)
        elif isinstance(node, (ast.FunctionDef, ast.For, ast.Try)):
            yield from filter(self._never_runs, node.body)

    def _never_runs(self, node: ast.stmt) -> bool:
        if not isinstance(node, (ast.For, ast.If)) or node.orelse:
            return False
        subject = node.iter if isinstance(node, ast.For) else node.test
        while isinstance(subject, (ast.Call, ast.Attribute)):
            if isinstance(subject, ast.Attribute) and getattr(subject.value, "id", "") == "fix":
                if subject.attr in self.unset:
                    return True
            subject = subject.func if isinstance(subject, ast.Call) else subject.value
        return all(map(self._never_runs, node.body))

    def _add(self, module: str, name: str) -> None:
        if name in self.names[module]:
            return
        self.names[module].add(name)
        found = source.read(module)
        self._add(module, "REQUIRES")  # the check against this Heat looks that up
        if "." in module:
            self._add(module.rpartition(".")[0], "__doc__")
        if name in found.imports:
            self._add(found.imports[name].module, found.imports[name].name or "__doc__")
        for statement in found.definitions.get(name, ()):
            self._follow(found, statement)

    def _follow(self, module: source.Module, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self._add(module.name, node.id)
        elif isinstance(node, ast.keyword) and node.arg:
            self.members.add(node.arg)
        elif isinstance(node, ast.Attribute):
            self.members.add(node.attr)
            imported = module.imports.get(getattr(node.value, "id", ""))
            if imported and imported.name is None:
                self._add(imported.module, node.attr)
        left_out = list(self.left_out_of(node))
        for child in ast.iter_child_nodes(node):
            if child not in left_out:
                self._follow(module, child)


def _name_of(member: ast.stmt) -> str | None:
    return getattr(member.target, "id", None) if isinstance(member, ast.AnnAssign) else getattr(member, "name", None)
