# SPDX-License-Identifier: Apache-2.0
"""any_rule_protocol."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s


def template(*protocols):
    return t.hot(group=t.neutron("SecurityGroup", rules=[{"protocol": each} for each in protocols]))


@pytest.mark.fixes("is not an allowed value")
def test_each_spelling_is_taken_and_scan_lists_it(heat, sandbox):
    stack = sandbox.create(template("TCP", "Udp", 47))
    assert s.findings(heat, stack) == [(stack.name, "group", "differs")] * heat.needs("any_rule_protocol")
    ids = stack.update(template("TCP", "ipip", "any")).ids()
    rules = sandbox.neutron("GET", "/security-group-rules", security_group_id=ids["group"], direction="ingress")
    assert len(rules["security_group_rules"]) == 3
    assert s.findings(heat, stack.update(template("tcp", 47))) == []
