# SPDX-License-Identifier: Apache-2.0
"""Of several signals at once, one scales a group, and the outputs of the stacks above it show the result.

Symptoms: simultaneous alarms all pass the cooldown. After a signal, an output still has a nested group's old size.
Causes: Heat reads whether the group is scaling, and then writes that it is. And it clears only the group's own stored
attributes.
"""

from __future__ import annotations

import copy
from typing import Any

from heat.engine import resource as resources

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import database, rows
from heat_fixes.heatlib.classes import Resource

LOG = FixLog("scaling_signals")


class ScalesOnce(Resource):
    """A scaling group."""

    _judged: Any = None  # the metadata by which _check_scaling_allowed is deciding, for metadata_set

    def _check_scaling_allowed(self, *args: Any, **kwargs: Any) -> None:
        self._judged = copy.deepcopy(self.metadata_get())
        try:
            super()._check_scaling_allowed(*args, **kwargs)
        finally:
            self._judged = None

    def metadata_set(self, metadata: Any, merge_metadata: Any = None) -> None:
        """Heat writes what the merge returns only if nobody has written since the read."""

        def unless_another_has_begun(wanted: Any, stored: Any) -> Any:
            if (stored or {}) != self._judged:
                LOG.noted(self, "ignores a signal, since another has begun to scale it")
                raise resources.NoActionRequired(res_name=self.name, reason="due to scaling activity")
            return wanted

        super().metadata_set(metadata, merge_metadata if self._judged is None else unless_another_has_begun)

    def resize(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().resize(*args, **kwargs)
        finally:
            if self.status == self.COMPLETE and self.stack.owner_id:  # in an update, Heat reads them anew itself
                with LOG.guard(self):
                    _clear_attributes_above(self)


def _clear_attributes_above(group: Resource) -> None:
    own = database.resource_row(group.id)
    for row in rows.at_and_above(own)[1:] if own else ():
        parent = rows.load(group.context, row)
        if parent:
            parent.clear_stored_attributes()


def _writes_without_looking() -> bool:
    group = stand_ins.resource("OS::Heat::AutoScalingGroup")
    merges = []
    group.metadata_set = lambda metadata, merge_metadata=None: merges.append(merge_metadata)
    group._check_scaling_allowed(0)
    return merges == [None]


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("Simultaneous signals pass a cooldown, and a parent's outputs miss a scaling"),
    mixins=dict.fromkeys(["OS::Heat::AutoScalingGroup", "AWS::AutoScaling::AutoScalingGroup"], ScalesOnce),
    requires=["heat.engine.resource:NoActionRequired", "heat.engine.resource:Resource.clear_stored_attributes"],
    needed=_writes_without_looking,
    runs_before=["steady_members"],
    changes=["Of several signals that reach a scaling group at the same moment, only one scales it."],
)
