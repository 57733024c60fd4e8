# SPDX-License-Identifier: Apache-2.0
"""Bring a group's rules in Neutron to a list, without a gap."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Callable, Mapping, Sequence

import netaddr
from neutron_lib import constants
from neutronclient.common import exceptions as neutron_exceptions

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Resource

Rule = Mapping[str, Any]  # in Neutron's format

_GROUP = "heat.engine.resources.openstack.neutron.security_group:SecurityGroup."
_NEUTRON = "heat.engine.clients.os.neutron:nc.Client."
REQUIRES = [
    _GROUP + "_format_rule",
    _GROUP + "default_egress_rules",
    _NEUTRON + "create_security_group_rule",
    _NEUTRON + "delete_security_group_rule",
    _NEUTRON + "show_security_group",
]


def wanted(group: Resource, listed: Sequence[Mapping[str, Any]]) -> list[Rule]:
    """Return the rules that a `rules` property stands for."""
    if not any(each["direction"] == "egress" for each in listed):
        listed = [*listed, *group.default_egress_rules]
    return [group._format_rule(each) for each in listed]


def present(group: Resource, group_id: str) -> list[Rule]:
    return group.client("neutron").show_security_group(group_id)["security_group"]["security_group_rules"]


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


def existing(refusal: neutron_exceptions.Conflict) -> str | None:
    """Return the ID of the rule of which Neutron says that it means the same. Only its message has that."""
    found = re.search(r"Rule id is ([0-9a-f-]{36})", str(refusal))
    return found[1] if found else None


def add_missing(group: Resource, rules: Sequence[Rule]) -> None:
    for rule in rules:
        _add(group, rule)


def reconcile(group: Resource, rules: Sequence[Rule], is_spared: Callable[[Rule], bool] | None) -> None:
    """Create what is missing, and then delete the rest. Without `is_spared`, nothing is deleted."""
    live = present(group, group.resource_id)
    meanings = {meaning(each) for each in live}
    missing = [each for each in rules if meaning_or_none(each) not in meanings]
    still_wanted = {meaning_or_none(each) for each in rules}
    stale = {each["id"] for each in live if meaning(each) not in still_wanted and is_spared and not is_spared(each)}
    for rule in missing:
        try:
            twin = _add(group, rule)
        except neutron_exceptions.OverQuotaClient:
            if not stale:
                raise
            _delete(group, stale)  # the update fits the quota only in stock Heat's order
            twin = _add(group, rule)
        stale.discard(twin)
    _delete(group, stale)


def meaning_or_none(rule: Rule) -> tuple[Any, ...] | None:
    try:
        return meaning(rule)
    except (ValueError, netaddr.AddrFormatError):  # Neutron will refuse it, in its own words
        return None


def _add(group: Resource, rule: Rule) -> str | None:
    """Create a rule, or return the ID of the one that Neutron already has for it."""
    try:
        group.client("neutron").create_security_group_rule({"security_group_rule": rule})
    except neutron_exceptions.Conflict as refusal:
        if not group.client_plugin("neutron").is_conflict(refusal):
            raise
        return existing(refusal)
    return None


def _delete(group: Resource, rule_ids: set[str]) -> None:
    while rule_ids:
        with group.client_plugin("neutron").ignore_not_found:
            group.client("neutron").delete_security_group_rule(rule_ids.pop())
