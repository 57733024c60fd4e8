"""Which stored resources the fixes concern, and what to do about each."""

from __future__ import annotations

import collections
from typing import Iterator, NamedTuple, Sequence

from heat.common import identifier
from heat.engine import stk_defn
from oslo_config import cfg

from heat_fixes.cli.stored_stacks import StoredResource, StoredStack
from heat_fixes.helpers import database, groups, references
from heat_fixes.helpers.template_index import TemplateIndex

# For each case: its kind, the fix, and what to do.
CASES = {
    "exposed": (
        "exposed",
        "keep_group_ports",
        "Stock Heat replaces this port on any update of its group. Enable heat-fixes, or set replacement_policy: AUTO.",
    ),
    "failed": (
        "damaged",
        "keep_group_ports",
        "The update of this port failed. Enable heat-fixes, and have the stack's owner send the update again.",
    ),
    "stripped": (
        "damaged",
        "keep_group_ports",
        "This port lost its addresses in an unfinished replacement. Enable heat-fixes, and have the stack's owner"
        " send the update again.",
    ),
    "named": (
        "differs",
        "same_stack_names",
        "It names a resource of its own stack. Without heat-fixes the template may not create again, and updates"
        " fail once the name is not unique. Use get_resource before you remove heat-fixes.",
    ),
    "observed": (
        "differs",
        "keep_port_attachment",
        "With observe_on_update, stock Heat takes this port from its server. Enable heat-fixes, or turn that off.",
    ),
}


class Finding(NamedTuple):
    project: str
    stack_name: str
    stack_id: str
    resource: str
    finding: str
    fix: str
    advice: str


def in_tree(tree: Sequence[StoredStack]) -> Iterator[Finding]:
    top = tree[0].row
    port_lists = [each.data.get("external_ports") for stack in tree for each in stack.resources]
    attached = {port_id for each in port_lists for port_id in database.port_ids(each)}
    for stack in tree:
        path = [name for _, name in reversed(list(stack.owners()))]
        for name, case in sorted({*_ports(stack, attached), *_names(stack)}):
            yield Finding(top.tenant, top.name, top.id, "/".join([*path, name]), *CASES[case])


def _ports(stack: StoredStack, attached: set[str]) -> Iterator[tuple[str, str]]:
    rows = collections.defaultdict(list)  # a replacement that was cut short leaves two of one name
    for each in stack.resources:
        if groups.always_replaced(each.properties) and _is_port(stack, each):
            rows[each.row.name].append(each)
        elif cfg.CONF.observe_on_update and each.row.physical_id in attached and _is_port(stack, each):
            yield each.row.name, "observed"
    if rows and any(groups.is_group(owner.template, name) for owner, name in stack.owners()):
        for name, ports in rows.items():
            if stack.row.status == "FAILED" and any("port_fip" in p.data and p.row.replaced_by for p in ports):
                yield name, "stripped"
            else:
                yield (
                    name,
                    "failed" if any((p.row.action, p.row.status) == ("UPDATE", "FAILED") for p in ports) else "exposed",
                )


def _is_port(stack: StoredStack, resource: StoredResource) -> bool:
    return groups.type_in(stack.template, resource.row.name) == "OS::Neutron::Port"


def _names(stack: StoredStack) -> Iterator[tuple[str, str]]:
    # Parsing a template is slow, so first see whether any name occurs in any other property.
    given = {str(each.properties.get("name")) for each in stack.resources}
    suspects = [
        each.row.name
        for each in stack.resources
        if given.intersection(references.strings_in([v for key, v in each.properties.items() if key != "name"]))
    ]
    if suspects:
        identity = identifier.HeatIdentifier(stack.row.tenant, stack.row.name, stack.row.id)
        index = TemplateIndex(stk_defn.StackDefinition(None, stack.template, identity, {}))
        yield from ((name, "named") for name in suspects if name in index.resources and index.own_names(name))
