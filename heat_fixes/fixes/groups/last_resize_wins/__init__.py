# SPDX-License-Identifier: Apache-2.0
"""Of several updates of a group or a nested stack that overlap, the last one completes.

Symptom: an autoscaler sends resizes seconds apart, and the last ends in "Stack UPDATE cancelled".
Cause: a worker that finds a group locked cancels whatever the nested stack is doing when the message arrives. By then
the older update may have ended, and the newest have begun there.

The cancellation is bound to the traversals that were running while an older update still held the lock.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable

import sqlalchemy
from heat.common import exception
from heat.engine import worker

from heat_fixes import Effect, Fix, FixLog, Origin, passive, stand_ins
from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import Stack, StackResource, StackRow, UpdateReplace
from heat_fixes.heatlib.database import RESOURCE

LOG = FixLog("last_resize_wins")


def cancel_only_older_work(original: Callable[..., None], resource: StackResource) -> None:
    with LOG.guard(resource):
        # In this order: what ran while the older update had the lock cannot be the newer one's.
        running = _running_below(resource)
        if running and _is_locked_by_older_update(resource):
            for stack in running:
                _stop_if_still_running(stack)
            LOG.changed(resource, "cancelled the older update of its nested stack")
        elif running:
            LOG.changed(resource, "did not cancel its nested stack, which a newer update may have")
        return
    original(resource)


def update_only_once(original: Callable[..., None], resource: StackResource, rs: dict[str, Any], lock: Any) -> None:
    """An older worker hands its resource to the newest update, which may have sent a worker of its own.

    The second to get the lock would write back the old template's ID, and that template may be deleted meanwhile.
    """
    is_done = False
    with LOG.guard(resource):
        stack = resource.stack
        is_starting = lock == resource.LOCK_ACQUIRE and resource.action == stack.action == stack.UPDATE
        if is_starting and resource.current_template_id != stack.t.id:
            row = database.resource_row(resource.id)
            is_done = row is not None and row.current_template_id == stack.t.id
    if is_done:
        raise exception.UpdateInProgress(resource.name)
    original(resource, rs, lock)


@passive
def replace_if_deleted(original: Callable[..., bool], resource: StackResource, *args: Any, **kwargs: Any) -> bool:
    """A resize may want a member back that the one before has deleted. Heat would update the deleted stack."""
    is_deleted = False
    with LOG.guard(resource):
        # If its engine died during the deletion, Heat marks it as failed under the action that found it so.
        has_ended = resource.status == resource.FAILED or resource.state == (resource.DELETE, resource.COMPLETE)
        if has_ended and resource.stack.convergence and resource.resource_id:
            nested = database.stack_row(resource.resource_id)
            is_deleted = nested is None or nested.action == resource.DELETE
    if is_deleted:
        raise UpdateReplace(resource.name)
    return original(resource, *args, **kwargs)


def _running_below(resource: StackResource) -> list[Stack]:
    """Return the nested stack and those below it that are in progress, if it is being created or updated."""
    context = resource.context
    top = resource.resource_id and StackRow.get_by_id(context, resource.resource_id)
    if not top or top.status != "IN_PROGRESS" or top.action not in ("CREATE", "UPDATE"):
        return []
    running = []
    for row in [top, *StackRow.get_all_by_root_owner_id(context, top.id)]:
        if row.status == "IN_PROGRESS":
            running.append(Stack.load(context, stack=row, load_template=False))
    return running


def _stop_if_still_running(stack: Stack) -> None:
    """A traversal keeps its ID when it ends. To stop a deletion that has ended would leave the empty stack behind."""
    row = database.stack_row(stack.id)
    if row is not None and row.status == stack.IN_PROGRESS:
        with contextlib.suppress(exception.NotFound):  # a member whose deletion has just ended
            worker._stop_traversal(stack)  # does nothing if the stack has another traversal by now


def _is_locked_by_older_update(resource: StackResource) -> bool:
    """A lock does not say which traversal has it, but a row says when its action began."""
    began = sqlalchemy.func.coalesce(RESOURCE.c.updated_at, RESOURCE.c.created_at, type_=sqlalchemy.DateTime)
    rows = database.fetch(
        sqlalchemy.select(began).where(RESOURCE.c.id == resource.id, RESOURCE.c.engine_id.isnot(None))
    )
    ours = resource.stack.updated_time
    return bool(rows and ours and rows[0][0] < ours.replace(tzinfo=None))


def _cancels_whatever_runs() -> bool:
    group = stand_ins.resource("OS::Heat::ResourceGroup", resource_def={"type": "OS::Heat::None"})
    group.nested_identifier = dict
    group.handle_preempt()
    return group.rpc_client().stack_cancel_update.called


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("A late cancellation of a nested stack hits the newest update"),
    wrappers={
        "heat.engine.resources.stack_resource:StackResource.handle_preempt": cancel_only_older_work,
        "heat.engine.resources.stack_resource:StackResource._store_with_lock": update_only_once,
        "heat.engine.resources.stack_resource:StackResource._needs_update": replace_if_deleted,
    },
    requires=[
        "heat.engine.stack:Stack.updated_time",
        "heat.engine.worker:_stop_traversal",
        "heat.objects.stack:Stack.get_all_by_root_owner_id",
    ],
    needed=_cancels_whatever_runs,
    convergence_only=True,
    runs_before=["overlapping_updates", "whole_rollback"],  # they wrap the same methods in the base class
)
