# SPDX-License-Identifier: Apache-2.0
"""Ask Heat, Neutron and Nova for the facts that the decision needs, and for what needs repair. This only reads."""

from __future__ import annotations

from heat.engine import function

from heat_fixes.fixes.groups.keep_group_ports import decision, fixed_ips, holders, repairs
from heat_fixes.heatlib import retry
from heat_fixes.heatlib.classes import Port, Properties, ResourceDefinition
from heat_fixes.heatlib.ports import lookups

REQUIRES = ["heat.engine.translation:Translation.resolved_translations"]


def gather(
    port: Port, after: ResourceDefinition, before: ResourceDefinition, after_props: Properties, before_props: Properties
) -> tuple[decision.Facts, repairs.Repairs]:
    """Stop asking as soon as there is a reason to replace the port."""
    _look_up_names(port, before_props, after_props)
    facts = decision.Facts(is_unhealthy=port.resource_id is None or port.state == (port.CHECK, port.FAILED))
    needed = repairs.Repairs()
    if decision.reason_to_replace(facts):
        return facts, needed
    change = after.freeze() - before
    properties_changed = change.properties_changed() and before_props != after_props
    facts.definition_changed = change.metadata_changed() or properties_changed
    facts.converge_would_detach_it = before_props[port.DEVICE_ID] != after_props[port.DEVICE_ID]
    if decision.reason_to_replace(facts):
        return facts, needed
    live = lookups.port(port, port.resource_id)
    facts.is_gone_or_in_error = live is None or live["status"] == "ERROR"
    if not facts.is_gone_or_in_error and not fixed_ips.are_as_expected(port, live, live["fixed_ips"], after_props):
        needed.fixed_ips = fixed_ips.saved_addresses(port)
        facts.lacks_an_address = not fixed_ips.are_as_expected(port, live, needed.fixed_ips, after_props)
    if decision.reason_to_replace(facts):
        return facts, needed
    needed.server_id = holders.look_at(port, live, facts)
    needed.settings = repairs.differences(port, live, after_props)
    return facts, needed


def _look_up_names(port: Port, before_props: Properties, after_props: Properties) -> None:
    """Heat remembers a name that it failed to look up as if it were the ID, and then takes that for a change."""

    def look_up() -> None:
        after_props.translation.resolved_translations.clear()
        dict(after_props)

    if before_props.data == function.resolve(after_props.data):
        before_props.translation.resolved_translations = after_props.translation.resolved_translations
    retry.call(look_up)
