# SPDX-License-Identifier: Apache-2.0
"""heat-fixes scan on the database of a stock Heat."""

import pytest

from heat_fixes.probes import Sandbox
from heat_fixes.probes import templates as t
from tests.functional import support as s
from tests.functional.conftest import sandbox_on


@pytest.mark.quick
@pytest.mark.needs("keep_group_ports", "same_stack_names")
def test_scan_before_anything_is_enabled(own_heat, networks):
    heat, sandbox = own_heat({"DEFAULT": {"encrypt_parameters_and_properties": True}})
    bare, name = s.member(networks, with_server=False, floating=False), Sandbox.unique("secret")
    safe = s.create_group(sandbox, 1, s.member(networks, with_server=False, replacement_policy="AUTO"))
    outside_a_group = sandbox.create(t.hot(**bare))
    damaged = s.create_group(sandbox, 1, s.member(networks, with_server=False))
    s.fail_update(damaged)
    template = s.named_port(name)
    template["parameters"]["name"]["hidden"] = True
    named = sandbox.create(t.hot(**t.private_network(name=name))).update(template, parameters={"name": name})
    with sandbox_on(heat, "admin") as other:
        exposed = s.create_group(other, 1, bare)
        assert s.findings(heat, safe, outside_a_group, damaged, named, exposed) == sorted(
            [
                (damaged.name, "group/0/port", "damaged"),
                (named.name, "port", "differs"),
                (exposed.name, "group/0/port", "exposed"),
            ]
        )
