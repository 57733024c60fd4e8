# SPDX-License-Identifier: Apache-2.0
"""Damage a group on stock Heat, and recover it with the commands of the recovery page."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from heat_fixes.probes import Sandbox, templates as t
from heat_fixes.probes.wiring import addresses
from tests import commands
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.functional import support as s

KINDS = ["ResourceGroup", "AutoScalingGroup", "InstanceGroup", "AWS AutoScalingGroup"]
INSTANCE_ATTRIBUTES = ["AvailabilityZone", "PrivateDnsName", "PublicDnsName", "PrivateIp", "PublicIp"]


def follow(section, heat, stack, template=None):
    page = (commands.REPOSITORY / "docs/fixes/keep_group_ports_recovery.md").read_text()
    lines = re.findall(r"^    (.+)", page.split(f"## {section}\n")[1].split("\n## ")[0], re.MULTILINE)
    endpoint = f"http://127.0.0.1:{heat.port}/v1/{stack.sandbox.connection.current_project_id}"
    # The owner's token, since the command takes no other way to choose between two Heats.
    variables = {
        "OS_AUTH_TYPE": "admin_token",
        "OS_TOKEN": stack.sandbox.connection.auth_token,
        "OS_ENDPOINT": endpoint,
    }
    assert lines
    for line in lines:
        program, *words = [{"STACK": stack.name, "TEMPLATE": template}.get(word, word) for word in line.split()]
        result = commands.run(Path(sys.executable).with_name(program), *words, **variables)
        assert result.returncode == 0, result.stdout + result.stderr


def group_of(kind, count):
    """Return a template whose members are member.yaml, with the environment that it needs."""
    if kind in ("ResourceGroup", "AutoScalingGroup"):
        return (s.group_template if kind == "ResourceGroup" else s.scaling_template)(count), {}
    launch = t.resource("AWS::AutoScaling::LaunchConfiguration", ImageId=IMAGE, InstanceType=FLAVOR)
    common = {"AvailabilityZones": ["nova"], "LaunchConfigurationName": t.ref("launch")}
    if kind == "InstanceGroup":
        group = t.resource("OS::Heat::InstanceGroup", Size=t.param("count"), **common)
    else:
        sizes = {"MinSize": 1, "MaxSize": 9, "DesiredCapacity": t.param("count")}
        group = t.resource("AWS::AutoScaling::AutoScalingGroup", **sizes, **common)
    environment = {"resource_registry": {"AWS::EC2::Instance": "member.yaml"}}
    return t.hot(parameters={"count": count}, launch=launch, group=group), environment


def member_file(networks, **port):
    """Return a member that also passes for an EC2 instance."""
    member = t.hot(parameters={"ImageId": "", "InstanceType": ""}, **s.member(networks, with_server=False, **port))
    member["parameters"]["Tags"] = {"type": "comma_delimited_list", "default": ""}
    member["outputs"] = {name: {"value": ""} for name in INSTANCE_ATTRIBUTES}
    return t.files(member=member)


def damaged_by_a_signal(stock, networks, count):
    stack = stock.create(s.scaling_template(count), files=member_file(networks))
    before = addresses(stack)
    s.scale_up(stack, "UPDATE_FAILED")
    s.wait_for_workers(stack)
    assert stack.show()["stack_status"] == "CREATE_COMPLETE"
    return stack, before


@pytest.mark.fixes("result.returncode == 0, result.stdout")
@pytest.mark.parametrize("kind", KINDS)
def test_with_the_package_after_a_failed_resize(heat, stock_heat, stock, networks, kind):
    template, environment = group_of(kind, 2)
    stack = stock.create(template, files=member_file(networks), environment=environment)
    before = addresses(stack)
    assert "Cannot update the fixed_ips" in s.fail_update(stack, parameters={"count": 3})
    assert "damaged" in {finding for _, _, finding in s.findings(stock_heat, stack)}

    follow("With the package", heat, stack)

    after = addresses(stack)
    assert len(after) == 3 and before.items() < after.items()


@pytest.mark.fixes("Cannot update the fixed_ips")
@pytest.mark.quick
def test_the_next_signal_counts_and_keeps_the_members(sandbox, stock, networks):
    stack, before = damaged_by_a_signal(stock, networks, 2)
    # The failure may have cut short the member that the scaling was adding.
    new = [row for path, row in stack.resources("member.yaml").items() if f"{path}/port" not in before]
    added = sum(not row["resource_status"].endswith("FAILED") for row in new)
    s.scale_up(s.through(sandbox, stack))
    after = addresses(stack)
    assert len(after) == 2 + added + 1 and before.items() < after.items()


@pytest.mark.fixes("result.returncode == 0, result.stdout")
def test_with_the_package_after_a_failed_signal_and_signals_still_work(heat, sandbox, stock, networks):
    stack, before = damaged_by_a_signal(stock, networks, 2)
    follow("With the package", heat, stack)
    assert addresses(stack) == before
    s.scale_up(s.through(sandbox, stack))
    assert before.items() < addresses(stack).items()


@pytest.mark.fixes("Cannot update the fixed_ips")
def test_an_old_member_that_did_not_fail_outlasts_the_one_that_the_signal_added(sandbox, stock, networks):
    stack = stock.create(s.scaling_template(2), files=member_file(networks))
    old = set(addresses(stack))
    # Without its floating IP, stock Heat can replace this port, so only the other member fails.
    floating_ip = stack.ids()[min(old).replace("/port", "/floating_ip")]
    stock.neutron("PUT", f"/floatingips/{floating_ip}", {"floatingip": {"port_id": None}})
    s.scale_up(stack, "UPDATE_FAILED")
    s.wait_for_workers(stack)
    assert set(addresses(s.through(sandbox, stack).update())) == old


@pytest.mark.fixes("Cannot update the fixed_ips")
def test_a_member_that_is_really_broken_goes_first(sandbox, stock, networks):
    stack, before = damaged_by_a_signal(stock, networks, 2)
    # Heat may have stopped at the first member that failed.
    failed = {path for path, row in stack.resources().items() if row["resource_status"] == "UPDATE_FAILED"}
    sound, broken = sorted(before, key=lambda path: (path.rpartition("/")[0] in failed, path))
    s.mark_unhealthy(stack, broken.replace("/port", "/floating_ip"))
    after = addresses(s.through(sandbox, stack).update())
    assert len(after) == 2 and broken not in after and after[sound] == before[sound]


@pytest.mark.fixes("result.returncode == 0, result.stdout")
@pytest.mark.convergence
@pytest.mark.needs("pass_on_addresses")  # which lists the pinned address
@pytest.mark.parametrize("kind", KINDS[:2])
def test_with_the_package_and_a_pinned_mac_address(heat, stock_heat, stock, networks, kind):
    mac = "02:00:00:" + ":".join(re.findall("..", Sandbox.unique("")[-6:]))
    files = s.member_file(s.member(networks, floating=False, mac_address=mac))
    stack = stock.create(group_of(kind, 1)[0], files=files)
    before = addresses(stack)
    ((path, port),) = before.items()
    s.fail_update(stack)
    assert s.show_port(stock, port["id"])["fixed_ips"] == []
    assert s.findings(stock_heat, stack) == [(stack.name, path, "damaged"), (stack.name, path, "differs")]

    follow("With the package", heat, stack)

    assert addresses(stack) == before
    s.assert_wired(stack, path[: -len("port")])


@pytest.mark.convergence
def test_the_command_that_scan_prints_gives_a_stripped_port_its_address_back(heat, stock_heat, stock, networks):
    mac = "02:00:00:" + ":".join(re.findall("..", Sandbox.unique("")[-6:]))
    stack = s.create_group(stock, 1, s.member(networks, floating=False, mac_address=mac))
    before = addresses(stack)
    (port,) = before.values()
    s.fail_update(stack)
    scan = ["scan", "--config-file", stock_heat.config, "--stack", stack.name, "--finding", "damaged"]
    (row,) = json.loads(commands.heat_fixes(*scan, "--json").stdout)["findings"]
    assert (row["physical_id"], row["lost"]) == (port["id"], [port["fixed_ips"][0]["ip_address"]])
    assert f"\n    {row['command']}\n" in commands.heat_fixes(*scan).stdout

    program, *words = shlex.split(row["command"])
    result = commands.run(Path(sys.executable).with_name(program), *words, **heat.variables("demo"))

    assert s.show_port(stock, port["id"])["fixed_ips"] == port["fixed_ips"], result.stderr
    follow("With the package", heat, stack)
    assert addresses(stack) == before


@pytest.mark.parametrize("kind", KINDS[:2])
def test_without_the_package(stock_heat, stock, networks, tmp_path, kind):
    member, top = tmp_path / "member.yaml", tmp_path / "top.yaml"
    # As the command would have created it: with the member's URL for a type.
    template = json.loads(json.dumps(group_of(kind, 2)[0]).replace(member.name, member.as_uri()))
    stack = stock.create(template, files={member.as_uri(): member_file(networks)[member.name]})
    before = addresses(stack)
    if kind == "AutoScalingGroup":
        s.scale_up(stack, "UPDATE_FAILED")
        s.wait_for_workers(stack)
    else:
        s.fail_update(stack, parameters={"count": 3})
    member.write_text(member_file(networks, replacement_policy="AUTO")[member.name])
    top.write_text(json.dumps(group_of(kind, 3)[0]))

    follow("Without the package", stock_heat, stack, top)

    assert before.items() < addresses(stack).items() and s.findings(stock_heat, stack) == []


def hooks_on_ports(*hooks):
    return s.restricting("group", **{"*": {"port": {"hooks": hooks}}})


@pytest.mark.regression("1.1.0")
@pytest.mark.convergence
def test_a_rolling_update_fails_only_once_over_members_whose_security_group_is_gone(sandbox, networks):
    def firewall():
        return sandbox.neutron("POST", "/security-groups", {"security_group": {}})["security_group"]["id"]

    old, new = firewall(), sandbox.create(t.hot(group=t.neutron("SecurityGroup"))).ids()["group"]
    port = s.member(networks, with_server=False, floating=False, security_groups=[t.param("firewall")])
    group = {
        **t.group("member.yaml", firewall=t.param("firewall")),
        "update_policy": {"rolling_update": {"max_batch_size": 1}},
    }
    template = t.hot(parameters={"count": 3, "firewall": old}, group=group)
    stack = sandbox.create(template, files=t.files(member=t.hot(parameters={"firewall": ""}, **port)))
    for port_id in stack.ids(s.PORT).values():
        sandbox.neutron("DELETE", f"/ports/{port_id}")
    sandbox.neutron("DELETE", f"/security-groups/{old}")

    # Once a member has failed, Heat starts no other. So each waits at a hook until all have started.
    stack.start_update(parameters={"firewall": new}, environment=hooks_on_ports("pre-update"))
    s.eventually(lambda: sum("paused until Hook" in event for event in s.events(stack)) == 3)
    for member in [stack.nested(f"group/{index}") for index in range(3)]:
        sandbox.heat("POST", member.path + "/resources/port/signal", {"unset_hook": "pre-update"})

    # As on stock Heat, the first batch still gives the other members their old definition.
    assert "does not exist" in s.wait_for_failure(stack)
    ports = stack.update(environment=hooks_on_ports()).ids(s.PORT).values()
    assert [s.show_port(sandbox, port_id)["security_groups"] for port_id in ports] == [[new]] * 3
