"""heat-fixes scan on a real database, and the recoveries that it advises."""

import json

import pytest

from heat_fixes.probes import Sandbox
from heat_fixes.probes import templates as t
from tests import commands
from tests.functional import support as s
from tests.functional.conftest import sandbox_on
from tests.functional.test_dry_run import dump
from tests.functional.test_names import named_port


def scan(heat, *options):
    result = commands.heat_fixes("scan", "--config-file", heat.config, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def findings(heat, *stacks):
    names = [stack.name for stack in stacks]
    rows = json.loads(scan(heat, "--json"))["findings"]
    return sorted((row["stack_name"], row["resource"], row["finding"]) for row in rows if row["stack_name"] in names)


@pytest.mark.quick
def test_scan_before_anything_is_enabled(own_heat, networks):
    heat, sandbox = own_heat({"DEFAULT": {"encrypt_parameters_and_properties": True}})
    assert scan(heat) == "No stack is concerned.\n"
    bare, name = s.member(networks, with_server=False, floating=False), Sandbox.unique("secret")
    safe = s.create_group(sandbox, 1, s.member(networks, with_server=False, replacement_policy="AUTO"))
    outside_a_group = sandbox.create(t.hot(**bare))
    damaged = s.create_group(sandbox, 1, s.member(networks, with_server=False))
    s.fail_update(damaged)
    template = named_port(name)
    template["parameters"]["name"]["hidden"] = True
    named = sandbox.create(t.hot(**t.private_network(name=name))).update(template, parameters={"name": name})
    with sandbox_on(heat, "admin") as other:
        exposed = s.create_group(other, 1, bare)
        s.eventually(lambda: not dump(heat)["sync_point"])
        before = dump(heat)

        assert findings(heat, safe, outside_a_group, damaged, named, exposed) == sorted(
            [
                (damaged.name, "group/0/port", "damaged"),
                (named.name, "port", "differs"),
                (exposed.name, "group/0/port", "exposed"),
            ]
        )
        table = scan(heat)
        assert f"Project {other.connection.current_project_id}" in table and exposed.show()["id"] in table
        assert "send the update again" in " ".join(table.split()) and name not in table
        assert dump(heat) == before
