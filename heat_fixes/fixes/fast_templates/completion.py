# SPDX-License-Identifier: Apache-2.0
"""Each worker copies the graph of its traversal, to learn whether its resource is among the last."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Dependencies, RequestContext, Stack

REQUIRES = ["heat.engine.dependencies:Dependencies._graph", "heat.engine.dependencies:Dependencies.roots"]


def check_stack_complete(
    original: Callable[..., None],
    cnxt: RequestContext,
    stack: Stack,
    current_traversal: str,
    sender_id: int,
    deps: Dependencies,
    *args: Any,
    **kwargs: Any,
) -> None:
    view = copy.copy(deps)
    view.roots = lambda: [node for node in deps._graph if not list(deps.required_by(node))]
    original(cnxt, stack, current_traversal, sender_id, view, *args, **kwargs)


WRAPPERS = {"heat.engine.check_resource:check_stack_complete": check_stack_complete}
