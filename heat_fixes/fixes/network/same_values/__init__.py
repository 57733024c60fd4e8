# SPDX-License-Identifier: Apache-2.0
"""A resource is not replaced for another spelling of an address, or for the zone that it is in.

Symptoms: naming a server's own availability zone replaces the server. Writing a port's MAC address in capitals fails
the update, and leaves its server without an address.
Cause: Heat compares properties as text.
"""

from __future__ import annotations

import collections
import contextlib
from typing import Any, Callable, Mapping

import netaddr

from heat_fixes import Effect, Fix, FixLog, Origin, runs, stand_ins
from heat_fixes.heatlib import stock
from heat_fixes.heatlib.classes import Properties, Resource, UpdateReplace
from heat_fixes.heatlib.ports import lookups

LOG = FixLog("same_values")
# A change to any of these replaces the resource. Each has the function that turns its text into its value.
SPELT: Mapping[str, Mapping[str, Callable[[str], Any]]] = {
    "OS::Neutron::Port": {"mac_address": netaddr.EUI},
    "OS::Neutron::SecurityGroupRule": {"remote_ip_prefix": netaddr.IPNetwork},
    "OS::Neutron::Subnet": {"cidr": netaddr.IPNetwork},
    "OS::Octavia::LoadBalancer": {"vip_address": netaddr.IPAddress},
    "OS::Octavia::PoolMember": {"address": netaddr.IPAddress, "monitor_address": netaddr.IPAddress},
}
ZONES = {"OS::Nova::Server": "availability_zone", "AWS::EC2::Instance": "AvailabilityZone"}


class ComparesByValue(Resource):
    """A resource of one of the types above."""

    def update_template_diff_properties(self, after_props: Properties, before_props: Properties) -> dict[str, Any]:
        same = {key: after_props[key] for key in _changed_only_in_text(self, before_props, after_props)}
        if not same:
            return super().update_template_diff_properties(after_props, before_props)
        if runs.is_real(self.stack):
            LOG.changed(self, "is not replaced for its " + ", ".join(same) + ", which it has already")
        return super().update_template_diff_properties(after_props, collections.ChainMap(same, before_props))


def _changed_only_in_text(resource: Resource, before: Properties, after: Properties) -> list[str]:
    type_name = str(stock.type_of(type(resource)))
    if type_name in ZONES:
        key = ZONES[type_name]
        return [key] if before[key] != after[key] and _is_in_zone(resource, after[key]) else []
    return [key for key, parse in SPELT[type_name].items() if is_respelt(parse, before[key], after[key])]


def is_respelt(parse: Callable[[str], Any], old: str | None, new: str | None) -> bool:
    with contextlib.suppress(netaddr.AddrFormatError, ValueError):  # in a dry run, a value may be unknown
        return bool(old and new and old != new and parse(old) == parse(new))
    return False


def _is_in_zone(resource: Resource, zone: str | None) -> bool:
    """Without a zone in the template, any will do. One that also names a host is never equal."""
    if not zone:
        return True
    server = lookups.server(resource, resource.resource_id) if resource.resource_id else None
    return server is not None and bool(server.to_dict().get("OS-EXT-AZ:availability_zone") == zone)


def _compares_text() -> bool:
    old, new = (stand_ins.resource("OS::Neutron::Port", network="net", mac_address=each * 6) for each in ("aa", "AA"))
    return stand_ins.raises(UpdateReplace, old.update_template_diff_properties, new.properties, old.properties)


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("A resource is replaced for another spelling of the same value"),
    mixins=dict.fromkeys([*SPELT, *ZONES], ComparesByValue),
    needed=_compares_text,
    runs_before=["true_balancers"],
    changes=[
        "A server is not replaced when its template names the availability zone that it is in, or drops its zone.",
        "A port, a subnet, a security group rule, a load balancer or a pool member is not replaced for another spelling"
        " of its address.",
    ],
)
