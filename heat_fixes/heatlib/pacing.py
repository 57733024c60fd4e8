# SPDX-License-Identifier: Apache-2.0
"""Start the leaves of a traversal, which are the resources that wait for no other, sooner than a second apart.

Heat's loop is shown only the last leaf. Its message is copied for each of the others, and those are sent first. So
`time.sleep`, which the whole process shares, is not patched.
"""

from __future__ import annotations

import inspect
import time
from typing import TYPE_CHECKING, Any, Callable

from heat.common import exception
from heat.engine import scheduler, stack as stacks, sync_point

from heat_fixes import FixLog
from heat_fixes.heatlib.classes import Stack

if TYPE_CHECKING:
    from heat.engine.stack import ConvergenceNode

START = "heat.engine.stack:Stack._converge_create_or_update"
REQUIRES = [
    START,
    "heat.engine.scheduler:ENABLE_SLEEP",
    "heat.engine.stack:ConvergenceNode._asdict",
    "heat.engine.stack:ConvergenceNode._fields",
    "heat.engine.stack:Stack._worker_client",
    "heat.engine.stack:Stack.convergence_dependencies",
    "heat.engine.sync_point:deserialize_input_data",
    "heat.engine.sync_point:get",
    "heat.rpc.worker_client:WorkerClient.check_resource",
]
STOCK_PAUSE, SHORTEST_PAUSE = 1.0, 0.02  # in seconds
# The argument of the worker's check_resource for each field of a node. Only newer releases have the last.
ARGUMENTS = {"rsrc_id": "resource_id", "is_update": "is_update", "node_type": "node_type"}


def pause_after(waited: float) -> float:
    """Return the pause before the next look at the database. It adds at most a fifth to a wait that is not short."""
    return min(max(waited / 5, SHORTEST_PAUSE), STOCK_PAUSE)


def wrapper(log: FixLog, limit: Callable[[], int]) -> Callable[..., None]:
    """Return a wrapper of START. It starts the next leaf as soon as fewer than the limit are running.

    Of two such wrappers, the outer one counts, since the inner one is shown only one leaf.
    """

    def start_traversal(
        original: Callable[..., None],
        stack: Stack,
        pre_converge: Callable[[], None] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        def before_any_worker_starts() -> None:
            if callable(pre_converge):
                pre_converge()
            with log.guard(stack):
                graph = stack.convergence_dependencies
                leaves = sorted(set(graph.leaves()), key=lambda node: node.is_update)
                if len(leaves) > 1 and scheduler.ENABLE_SLEEP:
                    stack._worker_client = Pacer(log, limit(), stack, leaves)
                    graph.leaves = lambda: leaves[-1:]

        if isinstance(stack._worker_client, Pacer):  # the last traversal failed before it started anything
            stack._worker_client = stack._worker_client.client
        original(stack, before_any_worker_starts, *args, **kwargs)

    return start_traversal


class Pacer:
    """Replaces a stack's worker client, and starts all the leaves when Heat starts the last one."""

    def __init__(self, log: FixLog, limit: int, stack: Stack, leaves: list[ConvergenceNode]) -> None:
        self.log, self.limit, self.stack, self.leaves = log, limit, stack, leaves
        self.client, self.graph = stack.worker_client, stack.convergence_dependencies
        self.running: list[ConvergenceNode] = []
        self.can_tell = True

    def __getattr__(self, name: str) -> Any:
        return getattr(self.client, name)

    def check_resource(self, *args: Any, **kwargs: Any) -> None:
        self.stack._worker_client = self.client
        del self.graph.leaves
        message = inspect.signature(self.client.check_resource).bind(*args, **kwargs).arguments
        started = time.monotonic()
        for leaf in self.leaves:
            self._wait_for_room()
            for field, value in leaf._asdict().items():
                message[ARGUMENTS[field]] = value
            self.client.check_resource(**message)
            self.running.append(leaf)
        if self.stack.action != self.stack.UPDATE:  # an update that changes nothing must add no line to the log
            self.log.noted(self.stack, f"started {len(self.leaves)} resources in {time.monotonic() - started:.0f} s")

    def _wait_for_room(self) -> None:
        started = time.monotonic()
        while self.running and not self._has_room():
            waited = time.monotonic() - started
            if waited >= STOCK_PAUSE:
                return
            time.sleep(min(pause_after(waited), STOCK_PAUSE - waited))

    def _has_room(self) -> bool:
        if self.can_tell:
            self.can_tell = False
            with self.log.guard(self.stack, "going on at stock Heat's pace"):
                has_room = self._has_fewer_running_than(self.limit)
                self.can_tell = has_room is not None
                return bool(has_room)
        return False

    def _has_fewer_running_than(self, limit: int) -> bool | None:
        """Return None once the traversal has failed, was cancelled, or has given way to another."""
        if len(self.running) < limit:
            return True
        still_running = 0
        for leaf in list(self.running):
            try:
                has_finished = self._has_reported(leaf)
            except exception.EntityNotFound:
                return None
            if has_finished:
                self.running.remove(leaf)
            else:
                still_running += 1
            if still_running == limit:
                return False
        return True

    def _has_reported(self, leaf: ConvergenceNode) -> bool:
        """Whichever engine has a leaf, it reports to the sync point of each that waits for it, or else the stack's."""
        waiting = next(self.graph.required_by(leaf), None)
        entity, is_update = (waiting.rsrc_id, waiting.is_update) if waiting else (self.stack.id, True)
        point = sync_point.get(self.stack.context, entity, self.stack.current_traversal, is_update)
        return leaf in sync_point.deserialize_input_data(point.input_data)


def heat_sleeps_after_each_leaf() -> bool:
    if not set(stacks.ConvergenceNode._fields) <= set(ARGUMENTS):
        raise LookupError("this Heat's nodes have a field that is not known here")
    return "sleep" in inspect.unwrap(Stack._converge_create_or_update).__code__.co_names
