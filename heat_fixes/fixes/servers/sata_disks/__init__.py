# SPDX-License-Identifier: Apache-2.0
"""A server's disk_bus can be sata. Stacks that use it depend on heat-fixes.

Symptom: '"sata" is not an allowed value', for `disk_bus` in `block_device_mapping_v2`.
Cause: Heat's list of buses lacks it. Nova's has it.
"""

from __future__ import annotations

from heat.engine import constraints

from heat_fixes import Effect, Fix, Origin
from heat_fixes.fixes.servers.sata_disks import scan
from heat_fixes.heatlib import schemas, stock
from heat_fixes.heatlib.classes import Schema

PATH = "block_device_mapping_v2.*.disk_bus"


def _with_sata(schema: Schema) -> Schema:
    for constraint in _lists_without_sata(schema):
        constraint.allowed = (*constraint.allowed, "sata")
    return schema


def _lists_without_sata(schema: Schema) -> list[constraints.AllowedValues]:
    lists = [each for each in schema.constraints if isinstance(each, constraints.AllowedValues)]
    return [each for each in lists if "sata" not in each.allowed]


def _refuses_sata() -> bool:
    schema = schemas.at(stock.classes()["OS::Nova::Server"].properties_schema, PATH.split("."))
    return bool(_lists_without_sata(schema))


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("story 2011600", "8319172da", first_release="24.1.1"),
    schemas={"OS::Nova::Server": {PATH: _with_sata}},
    needed=_refuses_sata,
    default=False,
    findings=scan.FINDINGS,
)
