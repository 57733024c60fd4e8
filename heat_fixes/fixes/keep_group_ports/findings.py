# SPDX-License-Identifier: Apache-2.0
"""The ports that the bug threatens or has hit, for `scan`."""

from __future__ import annotations

import collections
from typing import TYPE_CHECKING, Iterator, Sequence

from heat_fixes import Case, Findings
from heat_fixes.fixes.keep_group_ports.wholeness import SAVED_ADDRESSES
from heat_fixes.helpers import groups

if TYPE_CHECKING:
    from heat_fixes.cli.stored_stacks import StoredResource, StoredStack

WAY_OUT = "Enable heat-fixes, and have the stack's owner send the update again."
CASES = {
    "exposed": Case(
        "exposed",
        "Stock Heat replaces this port on any update of its group. Enable heat-fixes, or set replacement_policy: AUTO.",
    ),
    "failed": Case("damaged", f"The update of this port failed. {WAY_OUT}"),
    "stripped": Case("damaged", f"This port lost its addresses in an unfinished replacement. {WAY_OUT}"),
}


def _find(stack: StoredStack) -> Iterator[tuple[str, str]]:
    by_name = collections.defaultdict(list)  # a replacement that was cut short leaves two of one name
    for each in stack.resources:
        if groups.always_replaced(each.properties):
            if groups.type_in(stack.template, each.row.name) == "OS::Neutron::Port":
                by_name[each.row.name].append(each)
    if by_name and any(groups.is_group(owner.template, name) for owner, name in stack.owners()):
        for name, ports in by_name.items():
            yield name, _case_of(stack, ports)


def _case_of(stack: StoredStack, ports: Sequence[StoredResource]) -> str:
    is_stripped = any(SAVED_ADDRESSES.key in port.data and port.row.replaced_by for port in ports)
    if is_stripped and stack.row.status == "FAILED":
        return "stripped"
    if any((port.row.action, port.row.status) == ("UPDATE", "FAILED") for port in ports):
        return "failed"
    return "exposed"


FINDINGS = Findings(CASES, _find, data_keys=[SAVED_ADDRESSES.key])
