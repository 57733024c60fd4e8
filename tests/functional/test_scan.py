# SPDX-License-Identifier: Apache-2.0
"""heat-fixes scan on the database of a stock Heat."""

import json
import os

import pytest

from heat_fixes.probes import Sandbox, templates as t
from tests import commands
from tests.cloud.heat import plugin_dir
from tests.functional import support as s
from tests.functional.fixtures import sandbox_on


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


@pytest.mark.needs("keep_group_ports")
def test_order_filters_and_exit_code(own_heat, networks, tmp_path):
    def scan(*options, more=""):
        (tmp_path / "more.conf").write_text(f"[DEFAULT]\n{more}")
        return commands.heat_fixes(
            "scan", "--config-file", heat.config, "--config-file", tmp_path / "more.conf", *options
        )

    def listed(*options):
        return [row["stack_name"] for row in json.loads(scan("--json", *options).stdout)["findings"]]

    heat, sandbox = own_heat({"DEFAULT": {"encrypt_parameters_and_properties": True}})
    stacks = [s.create_group(sandbox, 1, s.member(networks, with_server=False)) for _ in range(2)]
    exposed, damaged = sorted(stacks, key=lambda stack: stack.show()["id"])  # the order in which they are read
    assert scan("--exit-code", "--finding", "damaged").returncode == 0
    s.fail_update(damaged)

    assert listed() == listed("--project", sandbox.access.project_id) == [damaged.name, exposed.name]
    assert listed("--finding", "exposed") == listed("--stack", exposed.name) == [exposed.name]
    assert listed("--stack", damaged.show()["id"]) == [damaged.name]
    assert scan("--project", "' OR 1=1").returncode == scan("--project", "a" * 32).returncode == 2
    assert [scan(*options).returncode for options in ([], ["--exit-code"], ["--stack", "nobody"])] == [0, 1, 2]

    without, enabled = scan().stdout, scan(more=f"plugin_dirs = {plugin_dir()}").stdout
    assert "is not enabled" in without and "Enable heat-fixes" in " ".join(without.split())
    assert "is enabled" in enabled and "Enable" not in enabled

    blind = scan(more="auth_encryption_key = " + "x" * 32)
    assert blind.returncode == 2 and "could be read" in blind.stdout and "No stack is concerned" not in blind.stdout


@pytest.mark.needs("keep_group_ports")
@pytest.mark.parametrize("floating", [False, True], ids=["stripped", "failed"])
def test_a_check_hides_no_damage(own_heat, networks, floating):
    heat, sandbox = own_heat({})
    resources = s.member(networks, with_server=False, floating=floating)
    if not floating:  # the new port fails after the old one has been stripped
        resources["port"]["properties"]["mac_address"] = "fa:16:3e:00:" + os.urandom(2).hex(":")
    stack = s.create_group(sandbox, 1, resources)
    ids = stack.ids()
    port_id = ids["group/0/port"]
    s.fail_update(stack)
    s.check(stack)
    # The check has deleted a template that the member needs, so Heat 27 can no longer delete this stack.
    sandbox.stacks.remove(stack)
    if floating:
        sandbox.neutron("DELETE", "/floatingips/" + ids["group/0/floating_ip"])
    sandbox.neutron("DELETE", f"/ports/{port_id}")
    result = commands.heat_fixes("scan", "--finding", "damaged", "--exit-code", "--config-file", heat.config)
    assert result.returncode == 1 and port_id in result.stdout and "Before removal" not in result.stdout
    assert "Before removal" in commands.heat_fixes("scan", "--removal", "--config-file", heat.config).stdout
