# SPDX-License-Identifier: Apache-2.0
"""Going back from a failed update brings back the resources that it had dropped.

Symptom: the stack completes without such a resource.
Causes: in a rollback, a new resource starts as ROLLBACK_COMPLETE, and the convergence engine creates only those in
INIT. One whose deletion has failed is set to DELETE_COMPLETE when it is wanted again, and is then forgotten.
"""

from __future__ import annotations

from typing import Any, Callable

from heat_fixes import Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.heatlib.classes import Resource, Stack, UpdateReplace

LOG = FixLog("whole_rollback")


def _was_never_created(resource: Resource) -> bool:
    return resource.state == (resource.ROLLBACK, resource.COMPLETE) and resource.resource_id is None


def _store_new_resources_as_init(original: Callable[[Stack], Any], stack: Stack) -> Any:
    if stack.action != stack.ROLLBACK:
        return original(stack)
    unstored = [each for each in stack.resources.values() if each.id is None and _was_never_created(each)]
    for resource in unstored:
        resource.action = resource.INIT
    current = original(stack)
    for resource in unstored:
        if resource.id is not None:  # Heat stores only those that have no row of an earlier template
            LOG.changed(resource, "is created again, since the failed update has deleted it")
    return current


@passive
def _replace_if_never_created(original: Callable[..., bool], resource: Resource, *args: Any, **kwargs: Any) -> bool:
    """Repair a stack that stock Heat has rolled back."""
    if resource.stack.convergence and _was_never_created(resource):
        if runs.is_real(resource.stack):
            LOG.changed(resource, "is created, since a rollback has left it out")
        raise UpdateReplace(resource)
    return original(resource, *args, **kwargs)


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
    origin=Origin("A rollback completes without a resource that the update has dropped"),
    wrappers={
        "heat.engine.stack:Stack._update_or_store_resources": _store_new_resources_as_init,
        "heat.engine.resource:Resource._needs_update": _replace_if_never_created,
        "heat.engine.resource:Resource._persist_update_no_change": _complete_as_updated,
    },
    needed=_starts_as_rolled_back,
    convergence_only=True,
    changes=[
        "A rollback creates again what the failed update had deleted, and fails if it cannot.",
    ],
)
