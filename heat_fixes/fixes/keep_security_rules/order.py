# SPDX-License-Identifier: Apache-2.0
"""Delete a rule's old resource only after the one that takes the rule over. Heat deletes what is dropped at once."""

from __future__ import annotations

import collections
import functools
from typing import TYPE_CHECKING, Any, Iterator, Mapping

from heat.engine import stack as stacks
from heat.engine import template

from heat_fixes.fixes.keep_security_rules import claims
from heat_fixes.helpers import groups
from heat_fixes.helpers.template_index import TemplateIndex

if TYPE_CHECKING:
    from heat_fixes.heat_classes import ResourceRow, Stack

REQUIRES = ["heat.engine.stack:ConvergenceNode", "heat.engine.stack:Stack._convg_deps", claims]


def add_edges(stack: Stack, existing: Mapping[int, ResourceRow], current: Mapping[str, ResourceRow]) -> None:
    """No update waits for a deletion, so these close no cycle. Heat stores no edge of a deletion."""
    for row, heir in _handovers(stack, existing):
        deletion, update = stacks.ConvergenceNode(row.id, False), stacks.ConvergenceNode(current[heir].id, True)
        if deletion in stack._convg_deps and update in stack._convg_deps:
            stack._convg_deps += deletion, update


def _handovers(stack: Stack, existing: Mapping[int, ResourceRow]) -> Iterator[tuple[ResourceRow, str]]:
    """Yield each rule's row with each other resource that may come to stand for that rule."""
    index = TemplateIndex.of(stack)
    security_groups = [name for name in index.resources if index.type_of(name) == claims.GROUP]
    by_outline = collections.defaultdict(list)
    for name in index.resources:
        if index.type_of(name) == claims.RULE:
            by_outline[_outline(index.known_properties(name))].append(name)
    if not (security_groups or by_outline):
        return
    load = functools.lru_cache(maxsize=None)(functools.partial(template.Template.load, stack.context))
    for row in existing.values():
        stored = row.properties_data or {}
        if "security_group" not in stored or groups.type_in(load(row.current_template_id), row.name) != claims.RULE:
            continue
        heirs = by_outline[_outline(stored)]
        if row.name not in heirs:
            for heir in heirs or security_groups:
                yield row, heir


def _outline(properties: Mapping[str, Any]) -> tuple[Any, ...] | None:
    """A rule's meaning without its remote group, whose ID a template does not know yet."""
    return claims.meaning_of({**properties, "remote_group": None})
