# SPDX-License-Identifier: Apache-2.0
"""End the journal's entries when their top stack completes. Each fix that keeps entries declares these wrappers."""

from __future__ import annotations

from typing import Any, Callable

from heat_fixes import FixLog
from heat_fixes.heatlib import database, journal, marks, old_notes, rows
from heat_fixes.heatlib.classes import Stack

LOG = FixLog("journal")
# A check or a snapshot completes without repairing anything.
FOLLOW_THE_TEMPLATE = ("CREATE", "ADOPT", "UPDATE", "ROLLBACK", "RESTORE")


def _has_completed(stack: Stack) -> bool:
    return bool(stack.action in FOLLOW_THE_TEMPLATE and stack.status == stack.COMPLETE)


def _clear_on_completion(original: Callable[[Stack], None], stack: Stack) -> None:
    """Both engines come here just before they store a stack's new state."""
    with LOG.guard(stack):
        stored = database.stack_row(stack.id) if _has_completed(stack) and not stack.owner_id else None
        if stored and (not stack.convergence or stored.current_traversal == stack.current_traversal):
            database.delete_data(stack.context, stack.id, journal.PREFIX, old_notes.HAS_TAKEN)
    original(stack)


def _clear_what_is_stale(original: Callable[..., None], stack: Stack, *args: Any, **kwargs: Any) -> None:
    """The last update may have completed on an engine that did not clear the journal."""
    with LOG.guard(stack):
        if stack.id and not stack.owner_id and _has_completed(stack):
            subjects = (journal.CAPACITY, journal.MEMBERS, journal.PROPERTIES, journal.ROLLING, journal.TOOK_OVER)
            database.delete_data(stack.context, stack.id, old_notes.HAS_TAKEN, *(each.prefix for each in subjects))
        elif stack.id and not stack.owner_id and stack.updated_time:
            # Release 1.2.0 never cleared its note, which holds only for what the unfinished update has created.
            for row in database.rows_with_data(stack.id, old_notes.HAS_TAKEN):
                if stack.action in FOLLOW_THE_TEMPLATE and row.created_at >= stack.updated_time.replace(tzinfo=None):
                    journal.TOOK_OVER.record(rows.load(stack.context, row))
    original(stack, *args, **kwargs)


WRAPPERS: dict[str, Callable[..., None]] = {
    "heat.engine.service:EngineService.resource_mark_unhealthy": marks.record_the_request,
    "heat.engine.stack:Stack._send_notification_and_add_event": _clear_on_completion,
    "heat.engine.stack:Stack.converge_stack": _clear_what_is_stale,
}
