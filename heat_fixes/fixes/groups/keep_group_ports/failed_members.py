# SPDX-License-Identifier: Apache-2.0
"""Count the members of a group that have failed only because Heat tried to replace their ports."""

from __future__ import annotations

import functools
from typing import Any, Callable, Dict

from heat.common.grouputils import GroupInspector
from heat.rpc import api as rpc_api

from heat_fixes import FixLog
from heat_fixes.heatlib import database, groups
from heat_fixes.heatlib.classes import Row, StackRow

Member = Dict[str, Any]  # a resource as Heat's API lists it

LOG = FixLog("keep_group_ports")
REQUIRES = [
    "heat.common.grouputils:GroupInspector._context",
    "heat.common.grouputils:GroupInspector._identity",
    "heat.common.grouputils:GroupInspector._member_data",
]


def count_healthy_members(original: Callable[..., list[Member]], inspector: GroupInspector) -> list[Member]:
    """Heat leaves failed members out of a group's size, and drops them first. Some have only met the port bug."""
    is_fresh = inspector._member_data is None
    members = original(inspector)
    if is_fresh and any(each[rpc_api.RES_STATUS] == "FAILED" for each in members):
        context, stack_id = inspector._context, inspector._identity["stack_id"]
        with LOG.guard(context):
            healthy = only_hit_by_port_bug(stack_id)
            for member in members:
                if member[rpc_api.RES_NAME] in healthy:
                    member[rpc_api.RES_STATUS] = "COMPLETE"
            if healthy:
                added = database.added_by_last_update(stack_id) - healthy
                members.sort(key=functools.partial(_first_to_go, added))
                group = StackRow.get_by_id(context, stack_id)
                LOG.changed(group, f"counts {len(healthy)} members that only the port bug marked as failed")
    return members


def only_hit_by_port_bug(group_stack_id: str) -> set[str]:
    """Return the names of the failed members in which nothing has failed but the replacement of a port."""
    failed, broken = set(), set()
    for row in _failed_in(group_stack_id):
        failed.add(row.name)
        if not _is_port_bug(row):
            broken.add(row.name)
    return failed - broken


def _first_to_go(added: set[str], member: Member) -> int:
    """A return to the size from before must drop what the failed resize added. Equals stay in Heat's order."""
    if member[rpc_api.RES_STATUS] == "FAILED":
        return 0
    return 1 if member[rpc_api.RES_NAME] in added else 2


def _is_port_bug(row: Row) -> bool:
    if database.stack_row(row.physical_id) is None:
        # A port that could not be stripped, the successor of one that was, or one that could not be deleted then.
        is_replacement = row.action == "UPDATE" or row.replaces or row.replaced_by
        # Then only a new definition helps, and Heat keeps a failed member out of a batch until it gets that.
        if _names_something_that_is_gone(row):
            return False
        return bool(is_replacement) and row.action != "CHECK" and groups.always_replaced(database.properties_of(row))
    failed = _failed_in(row.physical_id)
    return row.action == "UPDATE" and bool(failed) and all(map(_is_port_bug, failed))


def _names_something_that_is_gone(row: Row) -> bool:
    """Heat begins a reason with the class of its error."""
    error_class = (row.status_reason or "").partition(":")[0]
    return "NotFound" in error_class or error_class == "StackValidationFailed"


def _failed_in(stack_id: str) -> list[Row]:
    return [row for row in database.resources_of(stack_id) if row.status == "FAILED"]
