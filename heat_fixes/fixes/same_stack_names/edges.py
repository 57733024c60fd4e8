# SPDX-License-Identifier: Apache-2.0
"""Order a resource after those that it names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

from heat.engine import resource

from heat_fixes import FixLog
from heat_fixes.fixes.same_stack_names import name_history
from heat_fixes.helpers import ordering, prerequisites
from heat_fixes.helpers.template_index import Name, TemplateIndex, reachable

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Dependencies, Resource, Stack

LOG = FixLog("same_stack_names")
REQUIRES = [name_history, ordering]


class GivesNames(resource.Resource):
    """The base of the mixins whose resources can name another."""


def add_edges(original: Callable[..., None], stack: Stack, deps: Dependencies, *args: Any, **kwargs: Any) -> None:
    original(stack, deps, *args, **kwargs)
    with LOG.guard(stack):
        index = TemplateIndex.rebuild(stack)
        members = [stack[name] for name in _members(index)]
        given = []
        for member in members:
            for name, target in index.own_names(member.name).items():
                given.append((member, name, stack[target]))
        for member, name, target in given:
            if _could_block(index, deps, member, name, target):
                index.circular.add((member.name, target.name))
            else:
                ordering.add_edge(deps, member, target)
        if given:  # Heat finds its implicit edges by comparing values, and a name equals no get_resource
            ordering.add_prerequisites(LOG, stack, deps, index, members)


def wanted(index: TemplateIndex) -> set[prerequisites.Edge]:
    """Return the edges that `add_edges` would try to add for a template."""
    members = _members(index)
    named = set()
    for member in members:
        for target in index.own_names(member).values():
            named.add((member, target))
    if not named:
        return set()
    return named | prerequisites.Prerequisites(index).edges(members)


def _members(index: TemplateIndex) -> list[str]:
    """Return the resources that can give a name: themselves, or in a nested stack."""
    members = []
    for name in sorted(index.resources):
        if issubclass(index.class_of(name), GivesNames) or (index.is_nested(name) and index.own_names(name)):
            members.append(name)
    return members


def _could_block(index: TemplateIndex, graph: Dependencies, member: Resource, name: Name, target: Resource) -> bool:
    behind = reachable(target, graph.requires)
    if member in behind:
        return True
    # Without a namesake outside, the member cannot exist before its target, so neither can its guest.
    if ordering.waits_for_a_guest(index, behind - reachable(member, graph.requires)):
        return name_history.NameHistory(member).has_namesake_outside(name.reference.kind, name.text)
    return False
