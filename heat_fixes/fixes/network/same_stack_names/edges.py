# SPDX-License-Identifier: Apache-2.0
"""Order a resource after those that it names."""

from __future__ import annotations

from heat_fixes import FixLog
from heat_fixes.fixes.network.same_stack_names import name_history
from heat_fixes.heatlib.classes import Dependencies, Resource, Stack
from heat_fixes.heatlib.graph import ordering, prerequisites
from heat_fixes.heatlib.templates.index import Name, TemplateIndex, reachable

LOG = FixLog("same_stack_names")


class GivesNames(Resource):
    """The base of the mixins whose resources can name another."""


def add(stack: Stack, deps: Dependencies) -> None:
    """Make each resource depend on those that it names, and on what it needs of those."""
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
    """Return the edges that `add` would try to add for a template."""
    members = _members(index)
    named = {(member, target) for member in members for target in index.own_names(member).values()}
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
    # Unless the name also exists outside the stack, the member could not be created first on stock Heat either.
    if ordering.waits_for_a_guest(index, behind - reachable(member, graph.requires)):
        return name_history.NameHistory(member).name_exists_outside(name.reference.kind, name.text)
    return False
