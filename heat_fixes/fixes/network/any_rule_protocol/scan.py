# SPDX-License-Identifier: Apache-2.0
"""Find the security groups with a protocol that this Heat's own list lacks."""

from heat_fixes import Case
from heat_fixes.heatlib import stock
from heat_fixes.heatlib.stored_stacks import StoredResource, findings_where

REFUSED = Case(
    "differs",
    "Stock Heat refuses the protocol of one of this group's rules, and with it each update of the stack.",
    depends=True,
    before_removal='Write it in lower case or as a number, or leave it out for "any", and update the stack.',
)


def _has_a_refused_protocol(group: StoredResource) -> bool:
    rules = group.properties.get("rules")
    if not isinstance(rules, list):
        return False
    schema = stock.classes()["OS::Neutron::SecurityGroup"].properties_schema["rules"].schema["*"].schema["protocol"]
    allowed = {str(value) for each in schema.constraints for value in each.allowed}
    protocols = [rule["protocol"] for rule in rules if isinstance(rule, dict) and rule.get("protocol") is not None]
    return bool(allowed) and any(str(each) not in allowed for each in protocols)


FINDINGS = findings_where(REFUSED, _has_a_refused_protocol)
