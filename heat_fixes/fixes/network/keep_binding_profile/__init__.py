# SPDX-License-Identifier: Apache-2.0
"""An update of a port's binding:profile keeps the keys that the cloud has put there.

Symptom: an SR-IOV port loses its `pci_slot` when the template changes another key in `value_specs`.
Cause: Neutron replaces the whole profile with what it is sent.
"""

from __future__ import annotations

from typing import Any
from unittest import mock

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Resource

LOG = FixLog("keep_binding_profile")
PROFILE = "binding:profile"


class MergesItsProfile(Resource):
    """A port that sends its new profile together with the keys that its old template did not have."""

    def prepare_update_properties(self, prop_diff: dict[str, Any]) -> None:
        super().prepare_update_properties(prop_diff)
        if not isinstance(prop_diff.get(PROFILE), dict):
            return
        live = retry.call(self.client().show_port, self.resource_id)["port"].get(PROFILE) or {}
        before = (self.properties[self.VALUE_SPECS] or {}).get(PROFILE) or {}
        foreign = {key: value for key, value in live.items() if key not in before}
        prop_diff[PROFILE] = {**foreign, **prop_diff[PROFILE]}
        if foreign:
            LOG.changed(self, f"keeps what the cloud has added to its {PROFILE}")


def _sends_only_its_own() -> bool:
    port = stand_ins.resource("OS::Neutron::Port", value_specs={PROFILE: {"own": 1}})
    port.resource_id = "port"
    port.client().show_port = mock.Mock(return_value={"port": {PROFILE: {"own": 1, "foreign": 1}}})
    change = {"value_specs": {PROFILE: {"own": 2}}}
    port.prepare_update_properties(change)
    return "foreign" not in change[PROFILE]


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("story 2011481", "099b6dea6", first_release="24.1.1"),
    mixins={"OS::Neutron::Port": MergesItsProfile},
    requires=[*retry.neutron_methods("show_port")],
    needed=_sends_only_its_own,
    changes=[
        "An update leaves the cloud's own keys in a port's `binding:profile`.",
    ],
)
