# SPDX-License-Identifier: Apache-2.0
"""A check, a suspension or a resumption is refused while it would spoil what a stack is doing.

Symptoms: `stack check` during an update ends in CHECK_COMPLETE, and the update is dropped. After a check, a suspended
stack cannot be resumed, and its next update replaces its servers.
Cause: Heat starts these actions whatever the stack's state is, and each overwrites the states of the resources.
"""

from __future__ import annotations

from typing import Any, Callable

from heat.common import exception

from heat_fixes import Effect, Fix, Origin
from heat_fixes.heatlib import database
from heat_fixes.heatlib.classes import RequestContext, Stack, StackRow

CHANGING = ("CREATE", "ADOPT", "UPDATE", "ROLLBACK", "RESTORE", "DELETE")
# For each action, those that it must not overtake.
WAITS_FOR = {"CHECK": (*CHANGING, "SUSPEND", "RESUME"), "SUSPEND": CHANGING, "RESUME": CHANGING}


def _refusing(action: str) -> Callable[..., Any]:
    def wrapper(original: Callable[..., Any], service: Any, context: RequestContext, stack_identity: Any) -> Any:
        asked = service._get_stack(context, stack_identity)
        # A refusal would fail the parent's resource, and Heat would then replace the whole nested stack.
        if not _is_asked_by_its_parent(asked, action):
            for row in [asked, *StackRow.get_all_by_root_owner_id(context, asked.id)]:
                refuse_if_in_the_way(context, row, action)
        return original(service, context, stack_identity)

    return wrapper


def _is_asked_by_its_parent(nested: StackRow, action: str) -> bool:
    parent = database.stack_row(nested.owner_id)
    return parent is not None and parent.action == action and parent.status != "COMPLETE"


def refuse_if_in_the_way(context: RequestContext, row: StackRow, action: str) -> None:
    if row.status == "IN_PROGRESS" and row.action in WAITS_FOR[action] and not row.backup:
        # A stack whose engine has died stays in progress.
        if not Stack.load(context, stack=row, load_template=False).has_timed_out():
            raise exception.ActionInProgress(stack_name=row.name, action=row.action)
    if (action, row.action) == ("CHECK", "SUSPEND"):
        raise exception.NotSupported(feature=f"Checking {row.name} before it has been resumed")


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("A check overtakes an update, or spoils a suspended stack"),
    wrappers={f"heat.engine.service:EngineService.stack_{action.lower()}": _refusing(action) for action in WAITS_FOR},
    requires=[
        "heat.engine.service:EngineService._get_stack",
        "heat.engine.stack:Stack.has_timed_out",
        "heat.objects.stack:Stack.get_all_by_root_owner_id",
    ],
    risks=[
        "A busy stack refuses a check, a suspend and a resume. A suspended one refuses a check.",
    ],
)
