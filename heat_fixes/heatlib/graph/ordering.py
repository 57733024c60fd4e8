# SPDX-License-Identifier: Apache-2.0
"""Add edges to a graph, unless they would be circular or could block a wait condition."""

from __future__ import annotations

from typing import Callable, Iterable, Iterator

from heat_fixes import FixLog, runs
from heat_fixes.heatlib import groups, stock
from heat_fixes.heatlib.classes import Dependencies, Resource, Stack, StackResource
from heat_fixes.heatlib.graph.prerequisites import Edge, Prerequisites
from heat_fixes.heatlib.templates import nesting, references
from heat_fixes.heatlib.templates.index import TemplateIndex, reachable

# These wait for a signal from a server. If an added edge made that server wait for them, neither would end.
SIGNALLED_TYPES = {
    "AWS::CloudFormation::WaitCondition",
    "OS::Heat::WaitCondition",
    "OS::Heat::SwiftSignal",
    "OS::Heat::SoftwareDeployment",
    "OS::Heat::StructuredDeployment",
    *groups.DEPLOYMENT_GROUPS,
}
# What these contain cannot be read here, so they might wait for a signal too.
REMOTE_TYPES = {"OS::Heat::Stack", "OS::Mistral::ExternalResource"}


def added_edges(graph: Dependencies) -> set[Edge]:
    """Return the edges, by name, that a stack's graph has only with the package."""
    return vars(graph).setdefault("heat_fixes_edges", set())


def stock_requirements(graph: Dependencies, member: Resource) -> list[Resource]:
    return [each for each in graph.requires(member) if (member.name, each.name) not in added_edges(graph)]


def add_edge(graph: Dependencies, member: Resource, needed: Resource) -> None:
    if needed.name not in {each.name for each in graph.requires(member)}:
        graph += (member, needed)
        added_edges(graph).add((member.name, needed.name))


def without(graph: Dependencies, is_unwanted: Callable[[str, str], bool]) -> Dependencies:
    """Return a graph without some of the added edges."""
    unwanted = {edge for edge in added_edges(graph) if is_unwanted(*edge)}
    if not unwanted:
        return graph
    kept = Dependencies((member, None) for member in graph.graph())
    for member, needed in graph.graph().edges():
        if needed is not None and (member.name, needed.name) not in unwanted:
            kept += (member, needed)
    added_edges(kept).update(added_edges(graph) - unwanted)
    return kept


def add_prerequisites(
    log: FixLog, stack: Stack, graph: Dependencies, index: TemplateIndex, members: Iterable[Resource]
) -> None:
    """Make each of the members wait for its prerequisites, where that can do no harm."""
    needs = Prerequisites(index)

    def successors(node: Resource) -> Iterator[Resource]:
        yield from graph.requires(node)
        yield from (stack[target] for target in index.own_names(node.name).values())

    for member in members:
        added = []
        for name in sorted(needs.of(member.name) - {each.name for each in graph.requires(member)}):
            behind = reachable(stack[name], successors)
            if member in behind or waits_for_a_guest(index, behind - reachable(member, successors)):
                if _is_worth_logging(stack, member, stack[name]):
                    log.declined(member, f"waiting for {name} could block the stack")
            else:
                add_edge(graph, member, stack[name])
                if _is_worth_logging(stack, member, stack[name]):
                    added.append(name)
        if added:
            log.noted(member, "waits for " + ", ".join(added))


def _is_worth_logging(stack: Stack, *ends: Resource) -> bool:
    """Each update adds the edges again. One is worth a line when a resource at its end is yet to be created."""
    return runs.is_real(stack) and any(each.action == each.INIT for each in ends)


def waits_for_a_guest(index: TemplateIndex, resources: Iterable[Resource]) -> bool:
    return any(_may_wait_for_a_guest(index, each.name) for each in resources)


def _may_wait_for_a_guest(index: TemplateIndex, name: str) -> bool:
    """Look to any depth. Assume that it does, if it cannot be read or is another plugin's."""
    if not index.is_nested(name):
        cls = index.class_of(name)
        type_name = stock.type_of(cls)
        is_unreadable = type_name is None or type_name in REMOTE_TYPES or issubclass(cls, StackResource)
        return is_unreadable or type_name in SIGNALLED_TYPES
    nested = index.below(name)
    if nested is None or any(_may_wait_for_a_guest(nested, each) for each in nested.resources):
        return True
    # A condition may have been read with a placeholder for a parameter.
    has_disabled = nested.definition.all_rsrc_names() != nested.resources
    return has_disabled and any(map(nesting.is_placeholder, references.strings_in(index.known_properties(name))))
