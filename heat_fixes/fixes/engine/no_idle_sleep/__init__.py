# SPDX-License-Identifier: Apache-2.0
"""Heat does not sleep while nothing is running.

Symptom: a stack of 20 small resources takes half a minute to create, update and delete, nearly all of it asleep.
Causes: Heat sleeps a second after it starts each resource that waits for nothing, even if that has long finished. And
it looks at a nested stack only once a second.

Fix: the next resource starts after that second, or as soon as all that were started have finished. So no more are ever
at work than on stock Heat. A sleep between two looks at a nested stack ends when that stack has finished.
"""

from __future__ import annotations

import threading
import time
from typing import Any, Callable, NamedTuple

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.heatlib import database, pacing
from heat_fixes.heatlib.classes import StackResource

LOG = FixLog("no_idle_sleep")
# Up to Heat 26, one thread steps all resources through any other action, so it would poll the cloud sooner too.
WORKED_ON_ALONE = ("CREATE", "UPDATE", "ROLLBACK", "DELETE")
_THREAD = threading.local()


class Wait(NamedTuple):
    resource: StackResource
    action: str
    began: float


def note_the_wait(
    original: Callable[..., bool], resource: StackResource, expected_action: str, *args: Any, **kwargs: Any
) -> bool:
    is_complete = original(resource, expected_action, *args, **kwargs)
    if is_complete:
        vars(resource).pop("heat_fixes_wait_began", None)
    elif resource.stack.convergence and expected_action in WORKED_ON_ALONE:
        began = vars(resource).setdefault("heat_fixes_wait_began", time.monotonic())
        _THREAD.wait = Wait(resource, expected_action, began)
    return is_complete


def sleep_while_it_runs(original: Callable[..., None], runner: Any, wait_time: float | None) -> None:
    """Only the sleep that follows a look at a nested stack is cut short."""
    wait = vars(_THREAD).pop("wait", None)
    if not (wait and wait_time):
        original(runner, wait_time)
        return
    left = wait_time
    while left > 0:
        pause = min(pacing.pause_after(time.monotonic() - wait.began), left)
        original(runner, pause)
        left -= pause
        if left > 0 and _has_finished(wait):
            return


def _has_finished(wait: Wait) -> bool:
    with LOG.guard(wait.resource):
        nested = database.stack_row(wait.resource.resource_id)
        return nested is not None and nested.action == wait.action and nested.status != "IN_PROGRESS"
    return False


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("Heat sleeps although nothing is running"),
    wrappers={
        pacing.START: pacing.wrapper(LOG, limit=lambda: 1),
        "heat.engine.resources.stack_resource:StackResource._check_status_complete": note_the_wait,
        "heat.engine.scheduler:TaskRunner._sleep": sleep_while_it_runs,
    },
    needed=pacing.heat_sleeps_after_each_leaf,
    convergence_only=True,
    runs_before=["nested_waits", "network_order", "same_stack_names"],
    risks=[
        "Resources may start less than a second apart. If their order matters, add `depends_on`.",
    ],
)
