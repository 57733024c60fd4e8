# SPDX-License-Identifier: Apache-2.0
"""Have a wait condition fail only once on each FAILURE signal.

The signals stay in the handle's metadata, since Heat numbers the next signal by their count.
"""

from __future__ import annotations

from typing import Any, Callable

from heat_fixes import FixLog
from heat_fixes.heatlib import journal
from heat_fixes.heatlib.classes import Resource

LOG = FixLog("guest_signals")


class Unreported:
    """A handle, without the signals that an earlier wait condition of one name has failed on."""

    def __init__(self, handle: Resource, condition: Resource) -> None:
        self.handle, self.condition = handle, condition
        self.signals: dict[str, Any] = {}  # by their IDs, as of the last get_status

    def __getattr__(self, name: str) -> Any:
        return getattr(self.handle, name)

    def get_status(self) -> list[str]:
        self.handle.get_status()  # it fetches the signals that come through Swift or Zaqar
        self.signals = dict(self.handle.metadata_get())
        if self.failures():
            self.handle._data = None  # a signal may have changed the journal
            for name, signal_id in journal.REPORTED.items(self.handle):
                if name == self.condition.name and signal_id in self.failures():
                    LOG.changed(self.condition, "ignores a FAILURE signal that it has failed on before")
                    del self.signals[signal_id]
        return [signal[self.STATUS] for signal in self.signals.values()]

    def get_status_reason(self, status: str) -> list[str]:
        return [signal[self.REASON] for signal in self.signals.values() if signal[self.STATUS] == status]

    def failures(self) -> list[str]:
        return [key for key, signal in self.signals.items() if signal[self.STATUS] == self.STATUS_FAILURE]


def _fail_once(original: Callable[..., bool], condition: Resource, handle: Resource, *args: Any, **kwargs: Any) -> bool:
    unreported = Unreported(handle, condition)
    try:
        return original(condition, unreported, *args, **kwargs)
    finally:
        journal.REPORTED.record_each(handle, [([condition.name, each], None) for each in unreported.failures()])


def _count_it_again(original: Callable[..., Any], handle: Resource, details: Any = None) -> Any:
    """A guest may give each of its signals the same ID."""
    outcome = original(handle, details)
    for item in journal.REPORTED.items(handle):
        if item[1] == str((details or {}).get(handle.UNIQUE_ID)):
            journal.REPORTED.forget(handle, item)
    return outcome


REQUIRES = ["heat.engine.resource:Resource._data"]
WRAPPERS: dict[str, Callable[..., Any]] = {
    "heat.engine.resources.openstack.heat.wait_condition:HeatWaitCondition._wait": _fail_once,
    "heat.engine.resources.wait_condition:BaseWaitConditionHandle.handle_signal": _count_it_again,
}
