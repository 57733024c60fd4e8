# SPDX-License-Identifier: Apache-2.0
"""A subnet whose allocation_pools are dropped gets the default pool.

Symptom: after such an update, each new port fails with "No more IP addresses available", or gets no address.
Cause: Heat sends an empty list. Neutron works out the default pool only when it creates a subnet.
"""

from __future__ import annotations

from typing import Any

import netaddr

from heat_fixes import Effect, Fix, FixLog, Origin, stand_ins
from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Resource, ResourceDefinition

LOG = FixLog("default_pools")
POOLS, GATEWAY = "allocation_pools", "gateway_ip"


class ReturnsToDefaultPool(Resource):
    """A subnet that is updated to what a new one would be."""

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        if POOLS in prop_diff and prop_diff[POOLS] is None:  # an empty list asks for no pool
            live = retry.call(self.client().show_subnet, self.resource_id)["subnet"]
            gateway = prop_diff.get(GATEWAY, live[GATEWAY])
            prop_diff[POOLS] = default_pools(live["cidr"], gateway)
            LOG.changed(self, f"gets the default {POOLS}")
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


def default_pools(cidr: str, gateway: str | None) -> list[dict[str, str]]:
    """Return each address that a host can have, apart from the gateway."""
    network = netaddr.IPNetwork(cidr)
    hosts = netaddr.IPSet(network)
    if network.size > 2:  # a point-to-point link has no address to spare
        hosts.remove(network[0])
        if network.version == 4:
            hosts.remove(network[-1])
    if gateway:
        hosts.remove(netaddr.IPAddress(gateway))
    return [{"start": str(each[0]), "end": str(each[-1])} for each in hosts.iter_ipranges()]


def _sends_no_pool() -> bool:
    subnet = stand_ins.resource("OS::Neutron::Subnet", network="n", cidr="10.0.0.0/24")
    subnet.handle_update(subnet.t, None, {POOLS: None})
    return subnet.client().update_subnet.call_args[0][1]["subnet"][POOLS] == []


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("Dropping allocation_pools leaves a subnet with no pool"),
    mixins={"OS::Neutron::Subnet": ReturnsToDefaultPool},
    requires=[*retry.neutron_methods("show_subnet")],
    needed=_sends_no_pool,
    default=False,  # a test of heat-tempest-plugin expects no pool
    risks=[
        "A subnet gets the default pool when its template drops `allocation_pools`.",
    ],
)
