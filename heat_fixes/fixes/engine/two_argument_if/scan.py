# SPDX-License-Identifier: Apache-2.0
"""Find the resources that have an `if` with two arguments."""

from __future__ import annotations

from typing import Any, Iterator

from heat_fixes import Case, Findings
from heat_fixes.heatlib.stored_stacks import StoredStack

NO_ELSE = Case(
    "differs",
    "It has an `if` with two arguments. While that is false, stock Heat cannot update the stack.",
    depends=True,
    before_removal="Give the `if` a third argument, and update the stack.",
)


def _has_no_else(snippet: Any) -> bool:
    if isinstance(snippet, dict):
        arguments = snippet.get("if")
        if len(snippet) == 1 and isinstance(arguments, list) and len(arguments) == 2:
            return True
        snippet = list(snippet.values())
    return isinstance(snippet, list) and any(_has_no_else(item) for item in snippet)


def _find(stack: StoredStack) -> Iterator[tuple[str, str]]:
    for name, snippet in (stack.raw_template.template.get("resources") or {}).items():
        if _has_no_else(snippet):
            yield name, "no_else"


FINDINGS = Findings({"no_else": NO_ELSE}, _find)
