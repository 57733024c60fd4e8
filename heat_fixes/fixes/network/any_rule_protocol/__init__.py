# SPDX-License-Identifier: Apache-2.0
"""A security group's `rules` take each protocol that Neutron does, as they did up to Heat 26.

Symptom: '"TCP" is not an allowed value', at a create and at each update of a stack that an older Heat has made.
Cause: Heat 27 checks the protocol against a list of its own, which has only lower case, and lacks "any".
"""

from __future__ import annotations

from typing import Any

from heat.engine import constraints
from neutron_lib import constants

from heat_fixes import Effect, Fix, Origin
from heat_fixes.fixes.network.any_rule_protocol import scan
from heat_fixes.heatlib import schemas, stock
from heat_fixes.heatlib.classes import Schema

PATH = "rules.*.protocol"


class AllowedValues(constraints.AllowedValues):
    """Heat shows a constraint under the name of its class. A typo is still refused before anything is touched."""

    def _is_valid(self, value: Any, *args: Any) -> bool:
        text = str(value).lower()
        return text in ("", "any", *constants.IP_PROTOCOL_MAP) or super()._is_valid(text, *args)


def _as_neutron(schema: Schema) -> Schema:
    schema.constraints = [AllowedValues(each.allowed) if _is_a_list(each) else each for each in schema.constraints]
    return schema


def _is_a_list(constraint: Any) -> bool:
    return isinstance(constraint, constraints.AllowedValues)


def _refuses_upper_case() -> bool:
    schema: Any = schemas.at(stock.classes()["OS::Neutron::SecurityGroup"].properties_schema, PATH.split("."))
    return any(not each._is_valid("TCP", schema, None) for each in schema.constraints)


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("16df5915f refuses protocols that Neutron takes"),
    schemas={"OS::Neutron::SecurityGroup": {PATH: _as_neutron}},
    requires=["heat.engine.constraints:AllowedValues._is_valid"],
    needed=_refuses_upper_case,
    findings=scan.FINDINGS,
)
