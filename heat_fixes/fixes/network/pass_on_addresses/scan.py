# SPDX-License-Identifier: Apache-2.0
"""Find the resources that pin an address, and lack `delete_before_replace`."""

from __future__ import annotations

from typing import Iterator

from heat_fixes import Case, Findings
from heat_fixes.heatlib import marks
from heat_fixes.heatlib.ports import given_ports
from heat_fixes.heatlib.stored_stacks import StoredStack
from heat_fixes.heatlib.templates import references

PINS = {
    "OS::Neutron::Port": ["fixed_ips.*.ip_address", "mac_address"],
    given_ports.SERVER: ["networks.*.fixed_ip", "networks.*.port_extra_properties.mac_address"],
    "AWS::EC2::NetworkInterface": ["PrivateIpAddress"],
}
PINNED = Case(
    "differs",
    "It pins an address. While it works, an update that renames or retypes it, or a stack above it, gets that"
    " address only with `metadata: {heat_fixes: {delete_before_replace: true}}`. heat-fixes 1.1.0 took it without"
    " that.",
    before_removal="Update the stack if it has failed, so that it has its addresses back.",
)


def _find(stack: StoredStack) -> Iterator[tuple[str, str]]:
    names = set()
    for each in stack.resources:
        for type_name, paths in PINS.items():
            values = [value for path in paths for value in references.values_at(each.properties, *path.split("."))]
            if any(values) and stack.type_of(each) == type_name:
                names.add(each.row.name)
    for name in sorted(names):
        stated = [_mark(*place) for place in [(stack, name), *stack.owners()]]
        if not next((mark for mark in stated if mark is not None), False):
            yield name, "pinned"


def _mark(stack: StoredStack, name: str) -> bool | None:
    snippet = (stack.template.t.get(stack.template.RESOURCES) or {}).get(name) or {}
    has_metadata = stack.template.RES_METADATA in snippet  # parsing a template is slow
    return marks.delete_before_replace(stack.definition, name) if has_metadata else None


FINDINGS = Findings({"pinned": PINNED}, _find)
