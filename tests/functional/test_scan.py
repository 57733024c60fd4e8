"""heat-fixes scan on a real database, and the recoveries that it advises."""

import json

import pytest

from heat_fixes.probes import Sandbox
from heat_fixes.probes import templates as t
from heat_fixes.probes.keep_group_ports import addresses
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


def fail_update(stack, **request):
    assert stack.start_update(**request).settle()["stack_status"] == "UPDATE_FAILED"
    s.eventually(lambda: not any(r["resource_status"].endswith("IN_PROGRESS") for r in stack.resources().values()))


@pytest.mark.quick
def test_scan_before_anything_is_enabled(own_heat, networks):
    heat, sandbox = own_heat({"DEFAULT": {"encrypt_parameters_and_properties": True}})
    assert scan(heat) == "No stack is concerned.\n"
    bare, name = s.member(networks, with_server=False, floating=False), Sandbox.unique("secret")
    safe = s.create_group(sandbox, 1, s.member(networks, with_server=False, replacement_policy="AUTO"))
    outside_a_group = sandbox.create(t.hot(**bare))
    damaged = s.create_group(sandbox, 1, s.member(networks, with_server=False))
    fail_update(damaged)
    template = named_port(name)
    template["parameters"]["name"]["hidden"] = True
    named = sandbox.create(t.hot(**t.private_network(name=name))).update(template, parameters={"name": name})
    with sandbox_on(heat, "demo") as demo:
        exposed = s.create_group(demo, 1, bare)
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
        assert f"Project {demo.connection.current_project_id}" in table and exposed.show()["id"] in table
        assert "send the update again" in " ".join(table.split()) and name not in table
        assert dump(heat) == before


def test_recovery_without_the_package(stock, stock_heat, networks):
    stack = s.create_group(stock, 1, s.member(networks, with_server=False))
    before = addresses(stack)
    fail_update(stack)
    stack.update(files=s.member_file(s.member(networks, with_server=False, replacement_policy="AUTO")))
    assert addresses(stack) == before and findings(stock_heat, stack) == []


@pytest.mark.convergence
def test_recovery_of_a_stripped_port(stock, stock_heat, sandbox, networks):
    """The new port cannot take the pinned MAC address, so stock Heat stops with the old one stripped."""
    mac = "02:00:00:" + ":".join(Sandbox.unique("")[-6:][i : i + 2] for i in (0, 2, 4))
    broken = s.create_group(stock, 1, s.member(networks, floating=False, mac_address=mac))
    (old,) = addresses(broken).values()
    fail_update(broken)
    assert s.show_port(stock, old["id"])["fixed_ips"] == []
    assert findings(stock_heat, broken) == [(broken.name, "group/0/port", "damaged")]

    stock.neutron("PUT", f"/ports/{old['id']}", {"port": {"fixed_ips": old["fixed_ips"]}})
    stack = s.through(sandbox, broken).update()

    assert list(addresses(stack).values()) == [old]
    s.assert_wired(stack, "group/0/")
