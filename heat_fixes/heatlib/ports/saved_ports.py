# SPDX-License-Identifier: Apache-2.0
"""Take a snapshot of a port for the journal, and find the ports that have an address."""

from __future__ import annotations

from typing import Any, Dict, Iterator, Mapping

import netaddr

from heat_fixes.heatlib import database, retry
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.ports import attachments, lookups, ownership

# FIELDS of the port, with "floating_ips" and "port_forwardings". One that release 1.1.0 saved has fewer fields.
SavedPort = Dict[str, Any]

REQUIRES = retry.neutron_methods("list")

# What a new port is asked to have, where the old one had a value.
SETTINGS = (
    "admin_state_up",
    "allowed_address_pairs",
    "binding:profile",
    "binding:vnic_type",
    "description",
    "device_profile",
    "dns_domain",
    "dns_name",
    "extra_dhcp_opts",
    "hardware_offload_type",
    "hints",
    "name",
    "network_id",
    "numa_affinity_policy",
    "port_security_enabled",
    "propagate_uplink_status",
    "qos_policy_id",
    "security_groups",
    "trusted",
)
FIELDS = ("id", "device_id", "device_owner", "mac_address", "fixed_ips", "tags", *SETTINGS)
# Nova puts these into a binding profile when it attaches a port, and takes them out when it detaches it.
NOVAS_PROFILE_KEYS = (
    "allocation",
    "card_serial_number",
    "device_mac_address",
    "pci_slot",
    "pci_vendor_info",
    "pf_mac_address",
    "physical_network",
    "vf_num",
)


def save(resource: Resource, port: Mapping[str, Any]) -> SavedPort:
    saved = {key: port.get(key) for key in FIELDS}
    profile = saved["binding:profile"] or {}
    saved["binding:profile"] = {key: profile[key] for key in profile if key not in NOVAS_PROFILE_KEYS} or None
    floating_ips = lookups.floating_ips(resource, port_id=port["id"])
    saved["floating_ips"] = {each["id"]: each["fixed_ip_address"] for each in floating_ips}
    saved["port_forwardings"] = dict(_forwardings_to(resource, port))
    return saved


def can_be_deleted(resource: Resource, port: Mapping[str, Any]) -> bool:
    """Return whether the port can be deleted now, and be made again afterwards."""
    if port.get("trunk_details"):
        return False
    if not port["device_id"]:
        return True
    return ownership.is_on_a_server(port) and not attachments.is_locked(resource, port["device_id"])


def with_ip_address(resource: Resource, network_id: str, address: str) -> list[Any]:
    return lookups.ports(resource, network_id=network_id, fixed_ips=f"ip_address={netaddr.IPAddress(address)}")


def with_mac_address(resource: Resource, network_id: str, address: str) -> list[Any]:
    spelling = str(netaddr.EUI(address, dialect=netaddr.mac_unix_expanded))
    return lookups.ports(resource, network_id=network_id, mac_address=spelling)


def is_left_over(resource: Resource, port: Mapping[str, Any], name: str | None) -> bool:
    """Return whether Heat asked for a port under a name, and never got the reply with its ID.

    Only ask this of a port with an address that was free just before: the name alone proves nothing.
    """
    if port["device_id"] or port["name"] != name:
        return False
    root = resource.root_stack_id
    servers = database.servers_given(root, port["id"], database.INTERNAL_PORTS)
    return not (servers or database.resource_with_id(root, port["id"]))


def _forwardings_to(resource: Resource, port: Mapping[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """Neutron lists port forwardings only by their floating IP."""
    addresses = [each["ip_address"] for each in port["fixed_ips"]]
    for floating_ip in lookups.floating_ips(resource, project_id=resource.context.project_id):
        if any(each["internal_ip_address"] in addresses for each in floating_ip.get("port_forwardings", ())):
            found = forwardings(resource, floating_ip["id"]) or ()
            yield floating_ip["id"], [each for each in found if each["internal_port_id"] == port["id"]]


def forwardings(resource: Resource, floating_ip: str) -> Any:
    """Return None if the floating IP is gone."""
    reply = retry.neutron(resource, "list", "port_forwardings", f"/floatingips/{floating_ip}/port_forwardings")
    return reply and reply["port_forwardings"]
