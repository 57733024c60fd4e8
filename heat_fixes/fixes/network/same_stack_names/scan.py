# SPDX-License-Identifier: Apache-2.0
"""Find the resources that name another of their own stack."""

from __future__ import annotations

from typing import Iterator

from heat_fixes import Case, Findings
from heat_fixes.heatlib.stored_stacks import StoredStack
from heat_fixes.heatlib.templates import references
from heat_fixes.heatlib.templates.index import TemplateIndex

NAMED = Case(
    "differs",
    "It names a resource of its own stack. Without heat-fixes the template may not create again, and updates fail"
    " once the name is not unique.",
    depends=True,
    before_removal="Use get_resource in place of the name, and update the stack.",
)


def _find(stack: StoredStack) -> Iterator[tuple[str, str]]:
    suspects = list(_suspects(stack))
    if not suspects:
        return
    index = TemplateIndex(stack.definition)
    for name in suspects:
        if name in index.resources and index.own_names(name):
            yield name, "named"


def _suspects(stack: StoredStack) -> Iterator[str]:
    """Parsing a template is slow, so first see whether any name occurs in any other property."""
    names = {str(each.properties.get("name")) for each in stack.resources}
    for each in stack.resources:
        others = [value for key, value in each.properties.items() if key != "name"]
        if names.intersection(references.strings_in(others)):
            yield each.row.name


FINDINGS = Findings({"named": NAMED}, _find)
