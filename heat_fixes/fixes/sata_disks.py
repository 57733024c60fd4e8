# SPDX-License-Identifier: Apache-2.0
"""A server's disk can be on the SATA bus.

Symptom: '"sata" is not an allowed value', for `disk_bus` in `block_device_mapping_v2`.
Cause: Heat's list of buses lacks it. Nova's has it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterator

from heat.engine import constraints

from heat_fixes import Case, Findings, Fix, Origin, schemas, stock

if TYPE_CHECKING:
    from heat_fixes.cli.stored_stacks import StoredStack
    from heat_fixes.heat_classes import Schema

PATH = "block_device_mapping_v2.*.disk_bus"
ON_SATA = Case(
    "differs",
    "Stock Heat refuses this server's disk_bus, and with it each update of the stack. Upgrade Heat before you remove"
    " heat-fixes.",
    depends=True,
)


def _with_sata(schema: Schema) -> Schema:
    for constraint in _lists_without_sata(schema):
        constraint.allowed = (*constraint.allowed, "sata")
    return schema


def _lists_without_sata(schema: Schema) -> list[constraints.AllowedValues]:
    lists = [each for each in schema.constraints if isinstance(each, constraints.AllowedValues)]
    return [each for each in lists if "sata" not in each.allowed]


def _find_disks(stack: StoredStack) -> Iterator[tuple[str, str]]:
    for each in stack.resources:
        disks = each.properties.get("block_device_mapping_v2")
        if isinstance(disks, list) and any(isinstance(disk, dict) and disk.get("disk_bus") == "sata" for disk in disks):
            yield each.row.name, "on_sata"


def _refuses_sata() -> bool:
    schema = schemas.at(stock.classes()["OS::Nova::Server"].properties_schema, PATH.split("."))
    return bool(_lists_without_sata(schema))


FIX = Fix(
    "A server's disk_bus can be sata. Stacks that use it depend on heat-fixes.",
    origin=Origin("story 2011600", "8319172da", first_release="24.1.1"),
    schemas={"OS::Nova::Server": {PATH: _with_sata}},
    needed=_refuses_sata,
    default=False,
    findings=Findings({"on_sata": ON_SATA}, _find_disks),
    probes="heat_fixes.probes.sata_disks:PROBES",
)
