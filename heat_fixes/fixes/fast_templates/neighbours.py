# SPDX-License-Identifier: Apache-2.0
"""A worker builds the whole graph of its traversal, and copies it twice, to find who waits for its resource."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable, Collection, List, Optional, Tuple

from heat.engine import stack as stacks

from heat_fixes import FixLog

if TYPE_CHECKING:
    from heat.engine.check_resource import CheckResource

    from heat_fixes.heat_classes import Dependencies, RequestContext, Resource, Stack

LOG = FixLog("fast_templates")
REQUIRES = [
    "heat.engine.dependencies:Dependencies.roots",
    "heat.engine.stack:ConvergenceNode",
    "heat.engine.stack:Stack._convg_deps",
    "heat.engine.stack:Stack.convergence_dependencies",
    "heat.engine.stack:Stack.current_deps",
]
Node = List[Any]  # as it is stored: a row's ID comes first
Edges = List[Tuple[Node, Optional[Node]]]  # a node, and the one that it waits for


def propagate(
    original: Callable[..., None],
    checker: CheckResource,
    cnxt: RequestContext,
    resource_id: int,
    current_traversal: str,
    is_update: bool,
    rsrc: Resource,
    stack: Stack,
    *args: Any,
    **kwargs: Any,
) -> None:
    part = None
    with LOG.guard(stack):
        if stack._convg_deps is None and stack.current_deps:
            part = _around(stack, {resource_id, rsrc.replaces})
    try:
        original(checker, cnxt, resource_id, current_traversal, is_update, rsrc, stack, *args, **kwargs)
    finally:
        if part is not None and stack._convg_deps is part:
            stack._convg_deps = None


def _around(stack: Stack, row_ids: Collection[int | None]) -> Dependencies:
    """Have Heat build only the edges of some rows, and of those that wait for them. The roots are still all."""
    stored = stack.current_deps
    edges: Edges = stored["edges"]
    near = {*row_ids, *(node[0] for node, needed in edges if needed and needed[0] in row_ids)}
    stack.current_deps = {"edges": [(node, needed) for node, needed in edges if node[0] in near]}
    try:
        part = stack.convergence_dependencies
    finally:
        stack.current_deps = stored
    part.roots = functools.partial(_roots, edges)
    return part


def _roots(edges: Edges) -> list[Any]:
    waiting = {tuple(node) for node, _ in edges}
    awaited = {tuple(needed) for _, needed in edges if needed}
    return [stacks.ConvergenceNode(*node) for node in waiting - awaited]


WRAPPERS = {"heat.engine.check_resource:CheckResource._initiate_propagate_resource": propagate}
