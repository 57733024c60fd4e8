# SPDX-License-Identifier: Apache-2.0
"""Look at many REPLACE_ALWAYS ports in a few calls, and find those that an update would keep and not repair.

A resize can leave their members alone. A port about which there is any doubt gets its update, which decides.
"""

from __future__ import annotations

import collections
import functools
from typing import Any, Iterator, Mapping, Sequence

from heat_fixes.fixes.groups.keep_group_ports import fixed_ips, repairs
from heat_fixes.heatlib import database, retry, rows as resource_rows
from heat_fixes.heatlib.classes import Port, RequestContext, Row
from heat_fixes.heatlib.ports import associations, given_ports, lookups, port_addresses
from heat_fixes.heatlib.templates import references

IDS_IN_A_CALL = 150  # a request's line may have 8,190 bytes
# Each resource that holds a port, or puts a floating IP on one, has one of these keys in its properties.
KEYS_OF_USERS = ('"port"', '"port_id"', '"NetworkInterfaces"', '"NetworkInterfaceId"')


def whole_among(context: RequestContext, ports: Sequence[Row], member_of: Mapping[int, str]) -> set[int]:
    """Return the IDs of their rows. `member_of` has the name of the member that each row of the group is in."""
    any_port = resource_rows.load(context, ports[0])
    if any_port is None:
        return set()
    survey = _Survey(any_port, ports, member_of)
    return {row.id for row in ports if survey.is_whole(row)}


class _Survey:
    def __init__(self, any_port: Port, ports: Sequence[Row], member_of: Mapping[int, str]) -> None:
        self.any_port, self.member_of = any_port, member_of
        ids = [row.physical_id for row in ports if row.physical_id]
        self.live = {each["id"]: each for some in _in_calls(ids) for each in lookups.ports(any_port, id=some)}
        self.users: dict[str, list[tuple[Row, Any]]] = collections.defaultdict(list)  # by each text that they have
        for row in database.possible_users(any_port.root_stack_id, *KEYS_OF_USERS):
            properties = database.properties_of(row)
            for text in set(references.strings_in(properties)):
                self.users[text].append((row, properties))
        self.subnets_of = functools.lru_cache(maxsize=None)(self._subnets_of)
        self.is_removed = functools.lru_cache(maxsize=None)(functools.partial(fixed_ips.is_removed, any_port))
        self.find_groups = functools.lru_cache(maxsize=None)(functools.partial(repairs.find_groups, any_port))
        self.floating_ips: dict[str, str] | None = None

    def is_whole(self, row: Row) -> bool:
        live, stored = self.live.get(row.physical_id), database.properties_of(row)
        if live is None or live["status"] == "ERROR" or not self._has_its_addresses(live, stored):
            return False
        wanted = {"admin_state_up": True, repairs.GROUPS: None, **stored}
        if repairs.differences(self.any_port, live, wanted, self.find_groups):
            return False
        users = [each for text in (live["id"], stored.get("name")) for each in self.users.get(text or "", ())]
        return all(self._has_it(user, properties, row, live) for user, properties in users)

    def _has_its_addresses(self, live: Mapping[str, Any], stored: Mapping[str, Any]) -> bool:
        if any(self.is_removed(each["subnet_id"]) for each in live["fixed_ips"]):
            return False
        subnets = self.subnets_of(live["network_id"])
        if not stored.get("fixed_ips"):
            return bool(stored.get("no_fixed_ips")) or port_addresses.has_defaults(live["fixed_ips"], subnets)
        by_name = {each["name"]: each["id"] for each in subnets}
        requests = []
        for entry in stored["fixed_ips"]:
            subnet = entry.get("subnet") or entry.get("subnet_id")
            requests.append({"subnet": by_name.get(subnet, subnet), "ip_address": entry.get("ip_address")})
        return port_addresses.has_requested(live["fixed_ips"], requests)

    def _has_it(self, user: Row, properties: Any, port: Row, live: Mapping[str, Any]) -> bool:
        """This update may change a user that is not in the port's own member."""
        if self.member_of.get(user.id) != self.member_of[port.id]:
            return False
        spellings = {live["id"], live["name"]}
        is_a_server = spellings & given_ports.ports_in(properties, given_ports.SERVER, given_ports.INSTANCE)
        if is_a_server and live["device_id"] != user.physical_id:
            return False
        links = [link for link in associations.links(properties, user.physical_id) if link.target in spellings]
        if "floating_network" not in properties and "floating_network_id" not in properties:
            links = [link for link in links if link.floating_ip != user.physical_id]  # it is no floating IP itself
        return all(self._port_of(link.floating_ip) == live["id"] for link in links)

    def _port_of(self, floating_ip: str) -> str | None:
        if self.floating_ips is None:
            calls = (lookups.floating_ips(self.any_port, port_id=some) for some in _in_calls(list(self.live)))
            self.floating_ips = {each["id"]: each["port_id"] for found in calls for each in found}
        return self.floating_ips.get(floating_ip)

    def _subnets_of(self, network_id: str) -> list[Any]:
        return retry.neutron(self.any_port, "list_subnets", network_id=network_id)["subnets"]


def _in_calls(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + IDS_IN_A_CALL] for start in range(0, len(ids), IDS_IN_A_CALL))
