# SPDX-License-Identifier: Apache-2.0
"""Ask Heat, Neutron and Nova for the facts that the decision needs. This only reads."""

from __future__ import annotations

from typing import Any

from heat.engine import function

from heat_fixes.fixes.groups.keep_group_ports import decision, fixed_ips, planned_change, servers
from heat_fixes.fixes.groups.keep_group_ports.decision import Facts
from heat_fixes.fixes.groups.keep_group_ports.planned_change import PlannedChange
from heat_fixes.heatlib import database, retry
from heat_fixes.heatlib.classes import Port, Properties, ResourceDefinition, Row
from heat_fixes.heatlib.ports import given_ports, lookups
from heat_fixes.heatlib.templates.index import TemplateIndex

REQUIRES = ["heat.engine.translation:Translation.resolved_translations"]


def gather(
    port: Port, after: ResourceDefinition, before: ResourceDefinition, after_props: Properties, before_props: Properties
) -> tuple[Facts, Any]:
    """Return the facts, and Neutron's port. Stop asking as soon as there is a reason to replace it."""
    _look_up_names(port, before_props, after_props)
    facts = Facts(is_unhealthy=port.resource_id is None or port.state == (port.CHECK, port.FAILED))
    if _is_replaced(facts):
        return facts, None

    change = after.freeze() - before
    properties_changed = change.properties_changed() and before_props != after_props
    facts.definition_changed = change.metadata_changed() or properties_changed
    facts.was_stripped_and_rolled_back = port._restored
    facts.converge_would_detach_it = before_props[port.DEVICE_ID] != after_props[port.DEVICE_ID]
    if _is_replaced(facts):
        return facts, None

    live = lookups.port(port, port.resource_id)
    facts.is_gone_or_in_error = live is None or live["status"] == "ERROR"
    if not facts.is_gone_or_in_error and not fixed_ips.are_as_expected(port, live, live["fixed_ips"], after_props):
        facts.has_expected_fixed_ips = False
        facts.fixed_ips_can_be_restored = fixed_ips.can_be_restored(port, live, after_props)
    if not _is_replaced(facts):
        _add_its_users(facts, port, live)
    return facts, live


def servers_missing(port: Port, device_id: str) -> list[Row]:
    """Return the servers that stay, and that Heat believes to have a port. Heat would not attach it to them."""
    rows = database.servers_given(port.root_stack_id, port.resource_id)
    for row in database.possible_users(port.root_stack_id, port.resource_id):
        given = given_ports.ports_in(database.properties_of(row), given_ports.SERVER, given_ports.INSTANCE)
        if port.resource_id in given:
            rows.append(row)
    others = {row.id: row for row in rows if row.physical_id not in (None, device_id)}
    return [row for row in others.values() if PlannedChange(port, row).expects_its_ports]


def _is_replaced(facts: Facts) -> bool:
    return decision.decide(facts).action == decision.REPLACE


def _add_its_users(facts: Facts, port: Port, live: Any) -> None:
    root, device_id = port.root_stack_id, live["device_id"]
    trunk_id = live.get("trunk_details", {}).get("trunk_id")
    trunk = trunk_id and database.resource_with_id(root, trunk_id)
    facts.trunk_drops_it = bool(trunk) and not PlannedChange(port, trunk).keeps(port)

    facts.is_attached = bool(device_id)
    row = device_id and (database.interface_of(root, port.resource_id) or database.resource_with_id(root, device_id))
    holder = facts.holder = _holder(port, row) if row else None
    if not (holder and holder.keeps_the_port):
        facts.servers_missing_it = [_ask_nova(port, each) for each in servers_missing(port, device_id)]
    if facts.servers_missing_it or (holder and not holder.is_unchanged):
        index = TemplateIndex.of(port.stack)
        classes = planned_change.future_holders(index, planned_change.spellings(index, port.name))
        facts.next_holders_take_it_over = all(issubclass(each, servers.TakesOverPorts) for each in classes)


def _holder(port: Port, row: Row) -> decision.Holder:
    change = PlannedChange(port, row)
    holder = decision.Holder(change.kind, change.is_unchanged(port), change.keeps(port), change.leaves)
    if holder.kind != decision.NO_SERVER and not holder.is_unchanged:
        holder.live = _ask_nova(port, row)
        holder.has_let_go = holder.live is None and holder.leaves and lookups.device_of(port, port.resource_id) == ""
    return holder


def _ask_nova(port: Port, row: Row) -> decision.LiveServer | None:
    server = lookups.server(port, row.physical_id)
    if server is None:
        return None
    details = server.to_dict()
    return decision.LiveServer(server.status, bool(details.get("locked")), details.get("OS-EXT-STS:task_state"))


def _look_up_names(port: Port, before_props: Properties, after_props: Properties) -> None:
    """Heat remembers a name that it failed to look up as if it were the ID, and then takes that for a change."""

    def look_up() -> None:
        after_props.translation.resolved_translations.clear()
        dict(after_props)

    if before_props.data == function.resolve(after_props.data):
        before_props.translation.resolved_translations = after_props.translation.resolved_translations
    retry.call(look_up)
