# SPDX-License-Identifier: Apache-2.0
"""Bring a group's rules in Neutron to a list, without a gap."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Mapping, Sequence

import netaddr
from heat.engine.resources.aws.ec2 import security_group as ec2
from neutron_lib import constants
from neutronclient.common import exceptions as neutron_exceptions

from heat_fixes import stock
from heat_fixes.helpers import patience

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Properties, Resource

Rule = Mapping[str, Any]  # in Neutron's format

_GROUP = "heat.engine.resources.openstack.neutron.security_group:SecurityGroup."
_NEUTRON = "heat.engine.clients.os.neutron:nc.Client."
_EC2 = "heat.engine.resources.aws.ec2.security_group:NeutronSecurityGroup."
REQUIRES = [
    _EC2 + "_convert_to_neutron_rule",
    _EC2 + "_prop_rules_to_common",
    _GROUP + "_format_rule",
    _NEUTRON + "create_security_group_rule",
    _NEUTRON + "delete_security_group_rule",
    _NEUTRON + "show_security_group",
]
DEFAULT_EGRESS = [{"direction": "egress", "ethertype": ethertype} for ethertype in ("IPv4", "IPv6")]
FIELDS = ("security_group_id", "direction", "ethertype", "protocol", "port_range_min", "port_range_max")
REMOTE_FIELDS = ("remote_ip_prefix", "remote_group_id")


def wanted(group: Resource, properties: Properties) -> list[Rule]:
    """Return the rules that a group with these properties has after a create."""
    if stock.type_of(type(group)) == "AWS::EC2::SecurityGroup":
        converter, listed = ec2.NeutronSecurityGroup(group), []
        for key, direction in ((group.SECURITY_GROUP_INGRESS, "ingress"), (group.SECURITY_GROUP_EGRESS, "egress")):
            for rule in converter._prop_rules_to_common(properties, key):
                listed.append(converter._convert_to_neutron_rule({**rule, "direction": direction}))
    else:
        listed = [group._format_rule(each) for each in properties[group.RULES] or ()]
    if not any(each["direction"] == "egress" for each in listed):
        listed += [{**each, "security_group_id": group.resource_id} for each in DEFAULT_EGRESS]
    return listed


def present(asker: Resource, group_id: str) -> list[Rule]:
    reply = patience.insist(asker.client("neutron").show_security_group, group_id)
    return reply["security_group"]["security_group_rules"]


def meaning(rule: Rule) -> tuple[Any, ...]:
    """Return what a rule lets through, however that is spelt."""
    protocol = str(rule.get("protocol") or "any").lower()
    if rule.get("ethertype") == "IPv6" and protocol in ("icmp", "icmpv6", "1"):
        protocol = "ipv6-icmp"
    protocol = str(constants.IP_PROTOCOL_MAP.get(protocol, protocol))
    ports = [None if rule.get(key) is None else int(rule[key]) for key in ("port_range_min", "port_range_max")]
    if ports == [1, 65535]:
        ports = [None, None]
    prefix = netaddr.IPNetwork(rule["remote_ip_prefix"]) if rule.get("remote_ip_prefix") else None
    if prefix is not None and prefix.prefixlen == 0:
        prefix = None
    remote = rule.get("remote_group_id") or rule.get("remote_address_group_id") or prefix
    return rule["direction"], rule.get("ethertype"), protocol, *ports, remote


def reconcile(group: Resource, rules: Sequence[Rule], may_delete: Callable[[Rule], bool]) -> None:
    """Create what is missing, and then delete the rest."""
    live = present(group, group.resource_id)
    meanings = {meaning(each) for each in live}
    missing = {meaning_or_none(each): each for each in reversed(rules) if meaning_or_none(each) not in meanings}
    still_wanted = {meaning_or_none(each) for each in rules}
    stale = {each["id"] for each in live if meaning(each) not in still_wanted and may_delete(each)}
    for rule in reversed(list(missing.values())):
        try:
            _add(group, rule)
        except neutron_exceptions.Conflict:
            if not stale:
                raise
            # The quota is full, or Neutron takes a stale rule for the same. Either way, stock Heat's order works.
            _delete(group, stale)
            _add(group, rule)
    _delete(group, stale)


def add_again(asker: Resource, deleted: Rule) -> None:
    _add(asker, {key: deleted[key] for key in (*FIELDS, *REMOTE_FIELDS)})


def meaning_or_none(rule: Rule) -> tuple[Any, ...] | None:
    try:
        return meaning(rule)
    except (ValueError, netaddr.AddrFormatError):  # Neutron will refuse it, in its own words
        return None


def _add(asker: Resource, rule: Rule) -> None:
    try:
        asker.client("neutron").create_security_group_rule({"security_group_rule": rule})
    except neutron_exceptions.Conflict:
        if meaning_or_none(rule) not in [meaning(each) for each in present(asker, rule["security_group_id"])]:
            raise


def _delete(group: Resource, rule_ids: set[str]) -> None:
    while rule_ids:
        with group.client_plugin("neutron").ignore_not_found:
            group.client("neutron").delete_security_group_rule(rule_ids.pop())
