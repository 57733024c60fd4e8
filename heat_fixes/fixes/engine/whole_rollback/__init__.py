# SPDX-License-Identifier: Apache-2.0
"""Going back from a failed update brings back the resources that it had dropped.

Symptom: the stack completes without such a resource.
Causes: in a rollback, a new resource starts as ROLLBACK_COMPLETE, and the convergence engine creates only those in
INIT. One whose deletion has failed is set to DELETE_COMPLETE when it is wanted again, and is then forgotten.

What a new resource would not bring back is left out, as on stock Heat, and the rollback says so.
A resource that Heat replaces and then overlooks is one of the `leftovers`.
"""

from __future__ import annotations

from typing import Any, Callable

from heat.common import exception

from heat_fixes import Effect, Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.engine.whole_rollback import leftovers, losses
from heat_fixes.heatlib import database, upkeep
from heat_fixes.heatlib.classes import Resource, Stack, UpdateReplace

LOG = FixLog("whole_rollback")


def _was_never_created(resource: Resource) -> bool:
    return resource.state == (resource.ROLLBACK, resource.COMPLETE) and resource.resource_id is None


def _is_left_out(resource: Resource) -> bool:
    reason = losses.reason_to_leave_out(resource)
    if reason and runs.is_real(resource.stack):
        LOG.changed(resource, f"is missing since a rollback, and {reason}. To have it created, mark it unhealthy")
    return bool(reason)


@passive
def _create_in_a_rollback(
    original: Callable[..., None],
    resource: Resource,
    template_id: int,
    new_requires: Any,
    engine_id: str,
    timeout: Any,
    new_stack: Stack,
    progress_callback: Any = None,
) -> None:
    """A replacement would not do here: Heat deletes no row of the template that it rolls back to."""
    is_of_this_rollback = resource.stack.action == resource.ROLLBACK and resource.current_template_id == template_id
    if not (is_of_this_rollback and _was_never_created(resource)):
        original(resource, template_id, new_requires, engine_id, timeout, new_stack, progress_callback)
    elif not _is_left_out(resource):
        LOG.changed(resource, "is created again, since the failed update has deleted it")
        resource.action = resource.INIT
        try:
            resource.create_convergence(template_id, new_requires, engine_id, timeout, progress_callback)
        except exception.ResourceFailure:  # it would stop the rest of the rollback
            LOG.changed(resource, "could not be created again, so the rollback goes on without it")


@passive
def _replace_if_never_created(original: Callable[..., bool], resource: Resource, *args: Any, **kwargs: Any) -> bool:
    """Repair a stack that stock Heat has rolled back."""
    if resource.stack.convergence and _was_never_created(resource) and not _is_left_out(resource):
        if runs.is_real(resource.stack):
            LOG.changed(resource, "is created, since a rollback has left it out")
        raise UpdateReplace(resource)
    return original(resource, *args, **kwargs)


def _name_what_is_missing(original: Callable[..., Any], stack: Stack, action: str, status: str, reason: str) -> Any:
    with LOG.guard(stack):
        if stack.convergence and (action, status) == (stack.ROLLBACK, stack.COMPLETE):
            missing = sorted(losses.missing_in(database.resources_of(stack.id)))
            reason += f". heat-fixes could not restore {', '.join(missing)}; the events say why" if missing else ""
    return original(stack, action, status, reason)


def _complete_as_updated(original: Callable[..., None], resource: Resource, new_template_id: int | None) -> None:
    if resource.stack.convergence and resource.state == (resource.DELETE, resource.FAILED):
        resource.action = resource.UPDATE
        LOG.changed(resource, "stays in the stack, since it is wanted again after its deletion has failed")
    original(resource, new_template_id)


def _starts_as_rolled_back() -> bool:
    value = stand_ins.resource("OS::Heat::Value", value="")
    value.stack.action = value.stack.ROLLBACK
    return _was_never_created(type(value)("new", value.t, value.stack))


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A rollback completes without a resource that the update has dropped"),
    wrappers={
        **upkeep.WRAPPERS,
        "heat.engine.resource:Resource.update_convergence": _create_in_a_rollback,
        "heat.engine.resource:Resource.delete_convergence": leftovers.clean_up,
        "heat.engine.stack:Stack.state_set": _name_what_is_missing,
        "heat.engine.resource:Resource._needs_update": _replace_if_never_created,
        "heat.engine.resource:Resource._persist_update_no_change": _complete_as_updated,
    },
    needed=_starts_as_rolled_back,
    convergence_only=True,
    risks=[
        "A rollback deletes what it has replaced at once, and not at the next update.",
    ],
    changes=[
        "A rollback creates again what the failed update had deleted, and names what it cannot bring back.",
    ],
)
