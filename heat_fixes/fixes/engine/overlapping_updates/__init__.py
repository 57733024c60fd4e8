# SPDX-License-Identifier: Apache-2.0
"""An update or a rollback that overtakes another changes each resource once.

Symptom: a resource is replaced twice, or a stack that has completed turns to "resource with id 105 not found".
Cause: a worker that was overtaken starts its resource again for the newer traversal, which starts it too. And a worker
that has waited for a lock goes on with what it had read before.

In a traversal that overtakes another, a worker claims its node first, and leaves a node alone that is claimed.
A worker that has waited at a hook goes on only if its traversal is still running.
"""

from __future__ import annotations

from typing import Any, Callable, NamedTuple
from unittest import mock

from heat.common import exception
from heat.engine import check_resource, stack as stacks, sync_point

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.fixes.engine.overlapping_updates import claims
from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import RequestContext, Resource, Row, Stack, Task, Template

LOG = FixLog("overlapping_updates")
# Heat hands a traversal's graph to its workers in `current_deps`, and the next traversal overwrites that.
NOTE = "heat_fixes_overlap"
# A deletion cancels the older workers before it starts its own.
ACTIONS = ("UPDATE", "ROLLBACK", "RESTORE")
HOOKS_BEFORE_A_CHANGE = ("pre-create", "pre-update")


class Loaded(NamedTuple):
    """A resource as its worker has read it."""

    atomic_key: int | None
    progress: tuple[Any, ...]


def note_an_overlap(
    original: Callable[..., None],
    stack: Stack,
    template: Template,
    action: str = "UPDATE",
    new_stack: Stack | None = None,
    pre_converge: Callable[[], None] | None = None,
    *args: Any,
    **kwargs: Any,
) -> None:
    """A traversal that has failed may still have workers too. Only after one that has completed are there none."""

    def before_any_worker_starts() -> None:
        stack.current_deps[NOTE] = {"converge": bool(stack.converge)}
        stack.store()
        if callable(pre_converge):
            pre_converge()

    may_overlap = action in ACTIONS and stack.status != stack.COMPLETE
    callback = before_any_worker_starts if may_overlap else pre_converge
    original(stack, template, action, new_stack, callback, *args, **kwargs)


def check_once(
    original: Callable[..., None],
    checker: Any,
    context: RequestContext,
    resource_id: int,
    traversal: str,
    resource_data: Any,
    is_update: bool,
    adopt_data: Any,
    resource: Resource,
    stack: Stack,
    *args: Any,
    **kwargs: Any,
) -> None:
    resource.heat_fixes_loaded = Loaded(resource._atomic_key, _progress(resource))
    node = stacks.ConvergenceNode(resource_id, is_update)
    note = (stack.current_deps or {}).get(NOTE, {})
    graph = stack.convergence_dependencies.graph() if note else {}
    # A replacement is not in the graph. Only the worker that made it starts it.
    if node in graph:
        needed = set(graph[node])
        # An older worker may have gone by the older graph.
        is_ready = needed <= set(checker.input_data)
        if not (is_ready and claims.claim(stack, node)):
            LOG.noted(resource, "is left to another worker of the same traversal")
            return
        resource.heat_fixes_claimed = node
        # Heat passes --converge to the leaves, but only in the message that this one may have come before.
        if note["converge"] and not needed:
            resource.converge = True
    original(
        checker, context, resource_id, traversal, resource_data, is_update, adopt_data, resource, stack, *args, **kwargs
    )


def release_if_not_done(
    original: Callable[..., Any],
    checker: Any,
    context: RequestContext,
    traversal: str,
    template: Template,
    resource_data: Any,
    is_update: bool,
    resource: Resource,
    stack: Stack,
    adopt_data: Any,
) -> Any:
    """A worker that meets a lock ends, and whoever has the lock starts another."""
    earlier_replacement = resource.replaced_by
    result = original(checker, context, traversal, template, resource_data, is_update, resource, stack, adopt_data)
    is_done = result[0] if isinstance(result, tuple) else result  # newer releases return more
    is_replaced = resource.replaced_by not in (None, earlier_replacement)
    node = getattr(resource, "heat_fixes_claimed", None)
    if node is None or is_done or is_replaced:
        return result
    # In this order: if the lock is free by now, the worker that was started then may have found the node claimed.
    if claims.release(stack, node) and not database.is_locked(resource.id):
        data = sync_point.serialize_input_data(checker.input_data)
        checker._rpc_client.check_resource(context, resource.id, traversal, data, is_update, adopt_data)
    return result


def refuse_an_outdated_copy(original: Callable[..., None], resource: Resource, rs: dict[str, Any], lock: Any) -> None:
    """To get past a signal, Heat tries for a lock again with the row's new key. That gets past an update too."""
    loaded = getattr(resource, "heat_fixes_loaded", None)
    if loaded and loaded.atomic_key != resource._atomic_key and _is_outdated(resource, loaded):
        LOG.noted(resource, "is not changed by a worker that read it before another one did")
        raise exception.UpdateInProgress(resource.name)
    original(resource, rs, lock)
    resource.heat_fixes_loaded = None


def stop_after_a_hook(original: Callable[..., Task], resource: Resource, action: str, hook: str) -> Task:
    """A worker has no lock while it waits at a hook, so nothing tells it that its traversal has ended meanwhile."""
    yield from original(resource, action, hook)
    stack = resource.stack
    has_waited = hook in HOOKS_BEFORE_A_CHANGE and stack.env.registry.matches_hook(resource.name, hook)
    if has_waited and stack.convergence and _is_overtaken(stack):
        LOG.changed(resource, "is left as it is, since the operation that stopped at its hook is no longer running")
        raise exception.UpdateInProgress(resource.name)


def _is_overtaken(stack: Stack) -> bool:
    row = database.stack_row(stack.id)
    return row is None or bool(row.current_traversal != stack.current_traversal)


def _is_outdated(resource: Resource, loaded: Loaded) -> bool:
    if _is_overtaken(resource.stack):
        return True
    if not hasattr(resource, "heat_fixes_claimed"):
        return False
    row = database.resource_row(resource.id)
    return row is None or _progress(row) != loaded.progress


def _progress(resource: Resource | Row) -> tuple[Any, ...]:
    return (resource.action, resource.status, resource.current_template_id, resource.replaced_by)


def _starts_a_node_twice() -> bool:
    workers = mock.Mock()
    checker = check_resource.CheckResource("engine", workers, None, None, {})
    point = mock.Mock(input_data={}, extra_data=None)

    def store(context: None, entity: int, traversal: str, is_update: bool, key: int, data: Any, *more: Any) -> int:
        point.input_data = data
        return 1

    with mock.patch.multiple(sync_point, get=lambda *address: point, update_input_data=store):
        checker.retrigger_check_resource(None, 1, mock.MagicMock())
        checker.retrigger_check_resource(None, 1, mock.MagicMock())
    return workers.check_resource.call_count > 1


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("A traversal that overtakes another checks a resource twice"),
    wrappers={
        "heat.engine.stack:Stack.converge_stack": note_an_overlap,
        "heat.engine.check_resource:CheckResource.check": check_once,
        "heat.engine.check_resource:CheckResource._do_check_resource": release_if_not_done,
        "heat.engine.resource:Resource._store_with_lock": refuse_an_outdated_copy,
        "heat.engine.resource:Resource._break_if_required": stop_after_a_hook,
    },
    requires=[
        "heat.engine.check_resource:CheckResource._rpc_client",
        "heat.engine.check_resource:CheckResource.input_data",
        "heat.engine.resource:Resource._atomic_key",
        "heat.engine.stack:ConvergenceNode",
        "heat.engine.stack:Stack.convergence_dependencies",
        "heat.engine.stack:Stack.current_deps",
    ],
    needed=_starts_a_node_twice,
    convergence_only=True,
    runs_before=["network_order", "same_stack_names"],
    changes=[
        "If an update is cancelled or fails while a resource waits at a hook, clearing that hook no longer changes the"
        " resource.",
    ],
)
