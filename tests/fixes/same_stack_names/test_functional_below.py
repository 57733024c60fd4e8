# SPDX-License-Identifier: Apache-2.0
"""same_stack_names: a name works in a group's members and in nested stacks as it does beside them."""

import pytest

from heat_fixes.probes import Sandbox, templates as t
from tests.functional import support as s

NAME = t.param("name")
FILES = t.files(
    member=t.hot(
        parameters={"network": ""},
        port=t.neutron(
            "Port",
            network=t.param("network"),
            fixed_ips=[{"subnet": t.param("network")}],
            security_groups=[t.param("network")],
        ),
    ),
    outer=t.hot(parameters={"network": "", "count": 1}, group=t.group("member.yaml", network=t.param("network"))),
)
USERS = {
    "inline": t.group(s.PORT, network=NAME),
    "parameter": t.group("member.yaml", network=NAME),
    "scaling group": s.scaling_template(1, network=NAME)["resources"]["group"],
    "nested stack": t.resource("member.yaml", network=NAME),
    "group in a nested stack": t.resource("outer.yaml", network=NAME, count=t.param("count")),
}


def template(user):
    """The network, its subnet and a security group share one name."""
    resources = {**t.private_network(name=NAME), "firewall": t.neutron("SecurityGroup", name=NAME), "group": user}
    resources["subnet"]["properties"]["name"] = NAME
    return t.hot(parameters={"name": Sandbox.unique("name"), "count": 1}, **resources)


def assert_on_own_network(stack):
    ids, ports = stack.ids(), stack.ids(s.PORT)
    found = [s.show_port(stack.sandbox, port_id) for port_id in ports.values()]
    assert {each["subnet_id"] for port in found for each in port["fixed_ips"]} == {ids["subnet"]}
    assert all(port["fixed_ips"] for port in found)
    return ports


# Stock Heat's message depends on whether it looks for the network while it validates a port, or while it creates one.
NO_SUCH_NETWORK = ("with name or id", "could not be found")


@pytest.mark.fixes(
    "matches found for name",
    *NO_SUCH_NETWORK,
    '{each["subnet_id"] for port in found for each in port["fixed_ips"]}',
)
@pytest.mark.parametrize(
    "shape", [pytest.param("parameter", marks=pytest.mark.quick), *sorted(set(USERS) - {"parameter"})]
)
def test_two_copies_each_use_their_own_network(sandbox, shape):
    source = template(USERS[shape])
    first, second = sandbox.create(source, files=FILES), sandbox.create(source, files=FILES)
    before = assert_on_own_network(first)
    assert_on_own_network(second)

    assert "replaced" not in s.listed(first.dry_run(nested=True, parameters={"count": 2})).values()
    assert before.items() <= assert_on_own_network(first.update(parameters={"count": 2})).items()


def test_heat_stores_the_name_and_removal_replaces_nothing(sandbox, stock):
    source = template(USERS["inline"])
    stack = s.through(stock, sandbox.create(source))
    (member,) = stack.nested("group").template()["resources"].values()
    assert member["properties"] == {"network": source["parameters"]["name"]["default"]}
    assert stack.ids() == stack.update().ids()
    stack.delete()


@pytest.mark.fixes(*NO_SUCH_NETWORK, "matches found for name")
def test_a_signal_adds_a_member_on_the_right_one_of_two_namesakes(sandbox):
    source = template(USERS["scaling group"])
    source["resources"]["up"] = s.scaling_template(1)["resources"]["up"]
    stack = sandbox.create(source, files=FILES)
    sandbox.create(t.hot(**t.private_network(name=source["parameters"]["name"]["default"])))
    s.scale_up(stack)
    assert len(assert_on_own_network(stack)) == 2


@pytest.mark.fixes(*NO_SUCH_NETWORK)
@pytest.mark.convergence
def test_renaming_the_network_in_a_rolling_update_replaces_nothing(sandbox):
    rolling = {**USERS["parameter"], "update_policy": {"rolling_update": {"max_batch_size": 1}}}
    stack = sandbox.create(template(rolling), files=FILES, parameters={"count": 2})
    assert stack.ids() == stack.update(parameters={"name": Sandbox.unique("new")}).ids()


@pytest.mark.fixes(*NO_SUCH_NETWORK, "assert_on_own_network(stack.update(rolling(2))) == before")
def test_a_rename_that_a_rolling_update_left_half_done_goes_through_in_one_batch(sandbox):
    def rolling(batch_size, fail=False):
        group = t.group("member.yaml", network=NAME, fail=fail)
        return template({**group, "update_policy": {"rolling_update": {"max_batch_size": batch_size}}})

    port = t.neutron("Port", network=t.param("network"))
    check = t.resource("OS::Heat::TestResource", "port", fail=t.param("fail"))
    files = t.files(member=t.hot(parameters={"network": "", "fail": False}, port=port, check=check))
    stack = sandbox.create(rolling(1), files=files, parameters={"name": Sandbox.unique("old"), "count": 2})
    before = assert_on_own_network(stack)

    stack.start_update(rolling(1, fail=True), parameters={"name": Sandbox.unique("new")}).expect("UPDATE_FAILED")
    assert assert_on_own_network(stack.update(rolling(2))) == before


def test_replacing_the_network_replaces_the_members_ports(sandbox):
    stack = sandbox.create(template(USERS["parameter"]), files=FILES)
    before = assert_on_own_network(stack)
    s.mark_unhealthy(stack, "net")
    assert s.listed(stack.dry_run(nested=True))["port"] == "replaced"
    assert assert_on_own_network(stack.update()) != before


@pytest.mark.fixes("matches found for name")
@pytest.mark.convergence
@pytest.mark.parametrize("by_id", [{"network": t.ref("net")}, {"subnet": t.ref("subnet")}], ids=["network", "subnet"])
def test_a_member_that_a_rolling_update_has_yet_to_reach_stays_on_the_old_network(sandbox, by_id):
    def files(name):
        port = t.neutron("Port", network=t.param("network"), fixed_ips=[{"subnet": t.param("subnet")}])
        return t.files(member=t.hot(parameters={"network": "", "subnet": ""}, **{name: port}))

    group = t.group("member.yaml", **{"network": NAME, "subnet": NAME, **by_id})
    source = template({**group, "update_policy": {"rolling_update": {"max_batch_size": 1}}})
    stack = sandbox.create(source, files=files("port"), parameters={"count": 2})
    s.mark_unhealthy(stack, "net")
    assert set(assert_on_own_network(stack.update(files=files("renamed")))) == {"group/0/renamed", "group/1/renamed"}


@pytest.mark.fixes("with name or id")
def test_each_member_names_its_own_network_by_its_index(sandbox):
    name, resources = Sandbox.unique("name"), {}
    for index in "01":
        resources[f"net{index}"] = t.neutron("Net", f"delay{index}", name=f"{name}-{index}")
        resources[f"delay{index}"] = t.delay(1 + 4 * int(index))
    group = t.group(s.PORT, network=name + "-%index%")
    ids = sandbox.create(t.hot(parameters={"count": 2}, group=group, **resources)).ids()
    assert [s.show_port(sandbox, ids[f"group/{index}"])["network_id"] for index in "01"] == [ids["net0"], ids["net1"]]
