# SPDX-License-Identifier: Apache-2.0
"""A port gets its addresses when its `no_fixed_ips` becomes false.

Symptom: the update completes, and the port still has no address.
Cause: Heat sends Neutron no `fixed_ips`, and Neutron chooses addresses only for a new port.
"""

from __future__ import annotations

import itertools
from typing import Any, Mapping

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import failures, gate, retry, verdicts
from heat_fixes.heatlib.classes import Resource, ResourceDefinition
from heat_fixes.heatlib.ports import lookups, port_addresses

LOG = FixLog("default_addresses")


class GetsAddresses(Resource):
    """A port."""

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: Mapping[str, Any]) -> Any:
        is_wanted = self.NO_FIXED_IPS in prop_diff and not prop_diff[self.NO_FIXED_IPS]  # Heat takes it out of there
        result = super().handle_update(json_snippet, tmpl_diff, prop_diff)
        if is_wanted and not failures.new_properties(self, json_snippet)[self.FIXED_IPS]:
            _add_addresses(self)
        return result


def _add_addresses(port: Resource) -> None:
    """Try the subnets in turn, since one may be full. Each try is one call, which gives all addresses or none."""
    live = lookups.port(port, port.resource_id)
    subnets = retry.neutron(port, "list_subnets", network_id=live["network_id"])["subnets"]
    lacking = port_addresses.lacking_defaults(live["fixed_ips"], subnets)
    refusal = None
    for subnet_ids in itertools.product(*lacking) if lacking else ():
        fixed_ips = [*live["fixed_ips"], *({"subnet_id": each} for each in subnet_ids)]
        try:
            gate.set_fixed_ips(verdicts.on_its_own(port), port.resource_id, fixed_ips)
        except Exception as error:
            if not port.client_plugin().is_conflict(error):
                raise
            refusal = error
        else:
            LOG.changed(port, "gets the addresses that a new port would get")
            return
    if refusal:
        raise refusal


def _sends_nothing() -> bool:
    port = stand_ins.resource("OS::Neutron::Port", no_fixed_ips=True)
    port.handle_update(port.t, None, {port.NO_FIXED_IPS: False})
    return not port.client().method_calls


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A port stays without an address when no_fixed_ips becomes false"),
    mixins={"OS::Neutron::Port": GetsAddresses},
    requires=retry.neutron_methods("list_subnets"),
    needed=_sends_nothing,
    runs_before=["delete_attached_ports", "keep_group_ports", "pass_on_addresses"],
    risks=[
        "A port gets an address when an update turns off or drops its `no_fixed_ips`.",
    ],
)
