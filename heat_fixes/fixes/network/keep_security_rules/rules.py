# SPDX-License-Identifier: Apache-2.0
"""Make a group's rules in Neutron match a list, and create before deleting."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

import netaddr
from heat.engine.resources.aws.ec2 import security_group as ec2
from neutron_lib import constants
from neutronclient.common import exceptions as neutron_errors

from heat_fixes.heatlib import gate, retry, stock, verdicts
from heat_fixes.heatlib.classes import Properties, Resource

Rule = Mapping[str, Any]  # in Neutron's format

_EC2 = "heat.engine.resources.aws.ec2.security_group:NeutronSecurityGroup."
REQUIRES = [
    _EC2 + "_convert_to_neutron_rule",
    _EC2 + "_prop_rules_to_common",
    "heat.engine.resources.openstack.neutron.security_group:SecurityGroup._format_rule",
    *retry.neutron_methods("create_security_group_rule", "show_security_group"),
]
DEFAULT_EGRESS = [{"direction": "egress", "ethertype": ethertype} for ethertype in ("IPv4", "IPv6")]
FIELDS = ("security_group_id", "direction", "ethertype", "protocol", "port_range_min", "port_range_max")
OPTIONAL_FIELDS = ("remote_ip_prefix", "remote_group_id", "remote_address_group_id", "description")


def is_ec2(group: Resource) -> bool:
    return stock.type_of(type(group)) == "AWS::EC2::SecurityGroup"


def listed(group: Resource, properties: Properties) -> list[Rule]:
    if not is_ec2(group):
        return [group._format_rule(each) for each in properties[group.RULES] or ()]
    converter, found = ec2.NeutronSecurityGroup(group), []
    for key, direction in ((group.SECURITY_GROUP_INGRESS, "ingress"), (group.SECURITY_GROUP_EGRESS, "egress")):
        for rule in converter._prop_rules_to_common(properties, key):
            found.append(converter._convert_to_neutron_rule({**rule, "direction": direction}))
    return found


def is_default_egress(rule: Rule) -> bool:
    return meaning(rule) in map(meaning, DEFAULT_EGRESS)


def present(resource: Resource, group_id: str) -> list[Rule]:
    reply = retry.call(resource.client("neutron").show_security_group, group_id)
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


def changes(
    live: Sequence[Rule], rules: Sequence[Rule], may_delete: Callable[[Rule], bool]
) -> tuple[list[Rule], set[str]]:
    """Decide which rules to create, and the IDs of those to delete."""
    present_meanings = {meaning(each) for each in live}
    by_meaning = {meaning_or_none(each): each for each in reversed(rules)}  # of two alike, the first counts
    missing = [rule for key, rule in reversed(by_meaning.items()) if key not in present_meanings]
    stale = {each["id"] for each in live if meaning(each) not in by_meaning and may_delete(each)}
    return missing, stale


def apply(group: Resource, missing: Sequence[Rule], stale: set[str]) -> None:
    """Create what is missing, and then delete the rest."""
    for rule in missing:
        try:
            add(group, rule)
        except neutron_errors.Conflict:
            if not stale:
                raise
            # The quota is full, or Neutron takes a stale rule for the same. Either way, stock Heat's order works.
            _delete(group, stale)
            add(group, rule)
    _delete(group, stale)


def as_request(live: Rule) -> Rule:
    return {key: live[key] for key in (*FIELDS, *OPTIONAL_FIELDS) if live.get(key) is not None}


def meaning_or_none(rule: Rule) -> tuple[Any, ...] | None:
    try:
        return meaning(rule)
    except (ValueError, netaddr.AddrFormatError):  # Neutron will refuse it, in its own words
        return None


def add(resource: Resource, rule: Rule) -> None:
    try:
        resource.client("neutron").create_security_group_rule({"security_group_rule": rule})
    except neutron_errors.Conflict:
        if meaning_or_none(rule) not in [meaning(each) for each in present(resource, rule["security_group_id"])]:
            raise


def _delete(group: Resource, rule_ids: set[str]) -> None:
    while rule_ids:
        gate.delete_rule(verdicts.on_its_own(group), rule_ids.pop())
