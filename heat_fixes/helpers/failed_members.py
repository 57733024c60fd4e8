"""Tell the members of a group that only the port bug has marked as failed from those that are broken."""

from __future__ import annotations

import functools
import types
from typing import Any, Callable

from heat.rpc import api as rpc_api

from heat_fixes import FixLog
from heat_fixes.helpers import database, groups

LOG = FixLog("keep_group_ports")


def count_sound_members(original: Callable[..., Any], inspector: Any) -> Any:
    """Heat leaves failed members out of a group's size, and drops them first. Some have only met the port bug."""
    is_fresh = inspector._member_data is None
    members = original(inspector)
    if is_fresh and any(each[rpc_api.RES_STATUS] == "FAILED" for each in members):
        group = types.SimpleNamespace(name=inspector._identity["stack_name"], id=inspector._identity["stack_id"])
        with LOG.guard(group):
            sound = only_hit_by_port_bug(group.id)
            for member in members:
                if member[rpc_api.RES_NAME] in sound:
                    member[rpc_api.RES_STATUS] = "COMPLETE"
            if sound:
                members.sort(key=functools.partial(_first_to_go, sound))
                LOG.changed(group, f"counts {len(sound)} members that only the port bug marked as failed")
    return members


def _first_to_go(spared: set[str], member: Any) -> Any:
    """The spared go last, so that a return to the size from before drops what the failed resize added."""
    name = member[rpc_api.RES_NAME]
    return member[rpc_api.RES_STATUS] != "FAILED", name in spared, member[rpc_api.RES_CREATION_TIME], name


def only_hit_by_port_bug(group_stack_id: str) -> set[str]:
    """Return the names of the failed members in which nothing has failed but the replacement of a port."""
    failed = [row for row in database.resources_of(group_stack_id) if row.status == "FAILED"]
    return {row.name for row in failed} - {row.name for row in failed if not _is_port_bug(row)}


def _is_port_bug(row: Any) -> bool:
    if database.stack_row(row.physical_id) is None:
        # A port that could not be stripped, the successor of one that was, or one that could not be deleted then.
        is_replacement = row.action == "UPDATE" or row.replaces or row.replaced_by
        return bool(is_replacement) and row.action != "CHECK" and groups.always_replaced(database.properties_of(row))
    failed = [each for each in database.resources_of(row.physical_id) if each.status == "FAILED"]
    return row.action == "UPDATE" and bool(failed) and all(map(_is_port_bug, failed))
