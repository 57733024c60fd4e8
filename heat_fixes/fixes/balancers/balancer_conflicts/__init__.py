# SPDX-License-Identifier: Apache-2.0
"""Nothing of a load balancer waits for a conflict that cannot end.

Symptoms: a replacement or a deletion hangs until it times out. An update fails while the balancer is busy.
Cause: Octavia answers 409 while a balancer is busy, but also for a duplicate, and for a balancer in ERROR. Heat
takes it for "busy" each time, except in the balancer's own update.

A duplicate that the update replaces is deleted first; a listener, a pool or a balancer, only with its owner's
consent. A balancer in ERROR is deleted whole, if all of it is the stack's. Anything else fails at once.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping

from heat.common import exception

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.fixes.balancers.balancer_conflicts import duplicates, pool_entries, tree
from heat_fixes.heatlib import database, failures, rows, upkeep
from heat_fixes.heatlib.classes import Resource, Row, Task

LOG = FixLog("balancer_conflicts")


class Balancer(failures.MayBeDeletedFirst):
    """A load balancer, whose predecessor may have its `vip_address`."""

    def action_handler_task(self, action: str, args: Any = None, action_prefix: str | None = None) -> Task:
        if action == self.CREATE and self.properties[self.VIP_ADDRESS] and rows.may_have_a_predecessor(self):
            while duplicate := duplicates.balancer_with_its_address(self):
                duplicates.make_room(self, duplicate)
                yield
        while True:
            try:
                yield from super().action_handler_task(action, args, action_prefix)
                return
            except Exception as error:
                if action != self.UPDATE or not self.client_plugin().is_conflict(error):
                    raise
            tree.is_idle(self)
            LOG.changed(self, "waits until Octavia takes its update")
            yield


class Child(failures.MayBeDeletedFirst):
    """A listener, a pool, a pool member, a health monitor, an L7 policy or an L7 rule."""

    _delete_called: bool  # Heat's own

    def _resource_create(self, request: Mapping[str, Any]) -> Any:
        with _looking_into_a_conflict(self, request):
            return super()._resource_create(request)

    def _resource_update(self, prop_diff: Mapping[str, Any]) -> Any:
        with _looking_into_a_conflict(self):
            return super()._resource_update(prop_diff)

    def check_delete_complete(self, data: Any) -> bool:
        """After a refusal, Heat reads the child's own state, which says nothing of its deletion yet."""
        try:
            if super().check_delete_complete(data):
                return True
        except exception.ResourceInError:
            if self._delete_called:
                raise
        except Exception as error:
            self.client_plugin().ignore_not_found(error)
            return True
        if not self._delete_called:
            tree.get_past_refused_deletion(self)
        return False

    def delete_convergence(self, template_id: int, *args: Any, **kwargs: Any) -> None:
        """Heat keeps each row of the stack's template. In a rollback, one that has just been replaced is such a row."""
        is_replaced = False
        with LOG.guard(self):
            if self.stack.action == self.ROLLBACK and self.current_template_id == template_id and self.replaced_by:
                successor = database.resource_row(self.replaced_by)
                is_replaced = bool(successor and successor.physical_id and successor.current_template_id == template_id)
        if is_replaced:
            LOG.changed(self, "is deleted, since the rollback has replaced it")
        super().delete_convergence(None if is_replaced else template_id, *args, **kwargs)


class PoolEntry(Child):
    """A pool member or a health monitor. It holds nothing, so it is created again as soon as its successor fails."""

    _displaced: Row | None = None  # the resource that it has deleted

    def action_handler_task(self, action: str, args: Any = None, action_prefix: str | None = None) -> Task:
        try:
            yield from super().action_handler_task(action, args, action_prefix)
        except Exception as error:
            if self._displaced is None:
                raise
            with failures.undoing(LOG, self, "bring back the one that it was to replace"):
                yield from pool_entries.give_back(self, self._displaced)
            if isinstance(error, exception.ResourceInError):  # Heat would try again, and empty the pool each time
                raise exception.Error(str(error)) from error
            raise


@contextlib.contextmanager
def _looking_into_a_conflict(child: Resource, request: Mapping[str, Any] | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if child.client_plugin().is_conflict(error) and tree.is_idle(child) and request:
            for duplicate in duplicates.of(child, request):
                duplicates.make_room(child, duplicate, request)
        raise  # after a conflict, Heat asks again


def _takes_each_conflict_for_busy() -> bool:
    listener = stand_ins.resource("OS::Octavia::Listener")
    listener.client().listener_create.side_effect = ValueError  # its client plugin calls any error a conflict
    return listener.check_create_complete({}) is False and len(listener.client().method_calls) == 1


FIX = Fix(
    __doc__,
    effect=Effect.TAKES_OUT,
    origin=Origin("Heat takes each of Octavia's conflicts for a busy load balancer"),
    mixins={
        tree.BALANCER: Balancer,
        **dict.fromkeys([tree.MEMBER, tree.MONITOR], PoolEntry),
        **dict.fromkeys([tree.LISTENER, tree.POOL, tree.POLICY, tree.RULE], Child),
    },
    wrappers=upkeep.WRAPPERS,
    needed=_takes_each_conflict_for_busy,
    runs_before=["true_balancers"],
    risks=[
        "An update fails at once if a load balancer is in `ERROR`, or would get a duplicate.",
    ],
)
