# SPDX-License-Identifier: Apache-2.0
"""Abandoning a stack also removes its nested stacks from Heat, and nothing from the cloud.

Symptom: the nested stacks of an abandoned stack stay, and still claim resources that another stack may have adopted.
Cause: Heat abandons a resource by skipping its deletion, which is also what would abandon its nested stack.

The fix only removes their rows. It starts no action on them, so it cannot reach the cloud.
"""

from __future__ import annotations

from typing import Callable

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.heatlib.classes import StackResource, StackRow, Task

LOG = FixLog("whole_abandon")


def forget_the_nested_stacks(original: Callable[[StackResource], Task], resource: StackResource) -> Task:
    yield from original(resource)
    if not (resource.abandon_in_progress and resource.resource_id):
        return
    with LOG.guard(resource):
        nested = StackRow.get_by_id(resource.context, resource.resource_id)
        stacks = [nested, *StackRow.get_all_by_root_owner_id(resource.context, nested.id)] if nested else []
        if any(each.status == "IN_PROGRESS" for each in stacks):
            LOG.declined(resource, "its nested stack is in progress")
            return
        for each in reversed(stacks):
            StackRow.delete(resource.context, each.id)


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("An abandoned stack leaves its nested stacks behind"),
    wrappers={"heat.engine.resources.stack_resource:StackResource.delete": forget_the_nested_stacks},
    requires=["heat.engine.resource:Resource.abandon_in_progress", "heat.objects.stack:Stack.get_all_by_root_owner_id"],
    changes=["After `stack abandon`, the stack's nested stacks can no longer be shown or deleted by their IDs."],
)
