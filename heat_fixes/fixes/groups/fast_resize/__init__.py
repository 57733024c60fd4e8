# SPDX-License-Identifier: Apache-2.0
"""When an update only resizes a group, the members that would not change are left alone.

Symptom: adding one member to a group takes a second, and several API calls, for each member that it has.
Cause: every member's nested stack is updated, and the engine sleeps after it starts on each.

Fix: read all `members` at once, and look for `reasons` to update each. One without any is left out of the traversal,
and only moves to the group's new template. All others are updated as on stock Heat.
"""

from __future__ import annotations

from typing import Callable, Mapping

import sqlalchemy
from oslo_config import cfg

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.fixes.groups.fast_resize import members, reasons
from heat_fixes.heatlib import compat, database, groups, upkeep
from heat_fixes.heatlib.classes import Dependencies, ResourceRow, Stack, Template
from heat_fixes.heatlib.database import RESOURCE

LOG = FixLog("fast_resize")


def leave_out_idle_members(
    original: Callable[..., None],
    stack: Stack,
    existing_resources: Mapping[int, ResourceRow] | None,
    current_template_deps: Dependencies,
    current_resources: Mapping[str, ResourceRow],
) -> None:
    with LOG.guard(stack):
        moved = _move_to_the_new_template(stack, _idle_members(stack))
        if moved:
            LOG.changed(stack, f"left {len(moved)} of {len(stack)} members alone")
            busy = [(each, None) for each in stack.values() if each.name not in moved]
            current_template_deps = Dependencies(busy)
            existing_resources = {key: row for key, row in (existing_resources or {}).items() if row.name not in moved}
    original(stack, existing_resources, current_template_deps, current_resources)


def _idle_members(stack: Stack) -> list[int]:
    """Return the IDs of their rows."""
    is_update = stack.action in (stack.UPDATE, stack.ROLLBACK) and stack.owner_id and stack.prev_raw_template_id
    if not (is_update and groups.is_group(*next(groups.owners(stack.context, stack)))):
        return []
    # Both as stored: the copy in memory has had files and types added to it.
    old = Template.load(stack.context, stack.prev_raw_template_id)
    new = Template.load(stack.context, stack.t.id)
    if set(old.t.get(old.RESOURCES) or ()) == set(new.t.get(new.RESOURCES) or ()):
        return []  # this is no resize
    reason = _reason_to_update_all(stack, old, new)
    if reason:
        LOG.declined(stack, reason)
        return []
    staying = [each for each in members.read(stack.id) if each.row.name in stack and each.row.action != "INIT"]
    found = reasons.Inspector(stack, old, new).reasons_to_update(staying)
    for name, reason in found.items():
        LOG.declined(stack[name], reason)
    return [each.row.id for each in staying if each.row.name not in found]


def _reason_to_update_all(stack: Stack, old: Template, new: Template) -> str | None:
    before = old.t.get(old.RESOURCES) or {}
    after = new.t.get(new.RESOURCES) or {}
    if stack.action == stack.ROLLBACK:
        return "an unfinished update is rolled back"
    if stack.converge or cfg.CONF.observe_on_update:
        return "the members are to be observed"
    if any(before[name] != after[name] for name in before.keys() & after.keys()):
        return "the members' definition changed"
    if any(stack.dependencies.graph().values()):
        return "the members depend on each other"
    if not groups.same_surroundings(old, new):
        return "a file or the environment changed"
    return None


def _move_to_the_new_template(stack: Stack, row_ids: list[int]) -> set[str]:
    """Heat deletes the old template afterwards. Return the names of those that nobody has touched meanwhile."""
    if not row_ids:
        return set()
    is_untouched = (
        RESOURCE.c.current_template_id == stack.prev_raw_template_id,
        RESOURCE.c.status == "COMPLETE",
        RESOURCE.c.engine_id.is_(None),
    )
    move = RESOURCE.update().where(RESOURCE.c.id.in_(row_ids), *is_untouched)
    next_key = sqlalchemy.func.coalesce(RESOURCE.c.atomic_key, 0) + 1
    with compat.db_api.get_engine().begin() as connection:
        connection.execute(move.values(current_template_id=stack.t.id, atomic_key=next_key))
    is_moved = (RESOURCE.c.id.in_(row_ids), RESOURCE.c.current_template_id == stack.t.id)
    return {row.name for row in database.fetch(sqlalchemy.select(RESOURCE.c.name).where(*is_moved))}


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("Resizing a group updates each member that stays, a second apart"),
    wrappers={**upkeep.WRAPPERS, "heat.engine.stack:Stack._compute_convg_dependencies": leave_out_idle_members},
    requires=["heat.engine.stack:Stack.prev_raw_template_id"],
    convergence_only=True,
    # They order only the members that are left in the update.
    runs_before=["network_order", "same_stack_names"],
    changes=[
        "When an update only changes the size of a group, the members that would not change get no events, and keep"
        " their status and their time of update.",
    ],
)
