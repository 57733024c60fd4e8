# SPDX-License-Identifier: Apache-2.0
"""Added edges, in the graph that Heat builds."""

import random

import pytest

from heat_fixes.probes import templates as t


def edges(graph):
    return {(a.name, b.name) for a, b in graph.graph().edges() if b is not None}


def stock_graph(stack):
    from heat.engine import dependencies

    graph = dependencies.Dependencies()
    for resource in stack.values():
        resource.add_explicit_dependencies(graph)
    for resource in stack.values():
        resource.add_dependencies(graph)
    return graph


def topology(name_or_ref):
    return {
        "net": t.neutron("Net", name="net"),
        "subnet": t.neutron("Subnet", name="subnet", network=name_or_ref("net")),
        "public": t.neutron("Net", name="public", value_specs={"router:external": True}),
        "public_subnet": t.neutron("Subnet", network=name_or_ref("public")),
        "router": t.neutron("Router", name="router", external_gateway_info={"network": name_or_ref("public")}),
        "interface": t.neutron("RouterInterface", router=name_or_ref("router"), subnet=name_or_ref("subnet")),
        "port": t.neutron(
            "Port", name="port", network=name_or_ref("net"), fixed_ips=[{"subnet": name_or_ref("subnet")}]
        ),
        "floating_ip": t.neutron("FloatingIP", floating_network=name_or_ref("public"), port_id=name_or_ref("port")),
        "group": t.resource(
            "OS::Heat::ResourceGroup", resource_def={"type": "x", "properties": {"n": name_or_ref("net")}}
        ),
    }


def test_floating_ips_and_groups_wait(parse):
    found = edges(parse(t.hot(**topology(t.ref))).dependencies)
    assert {("floating_ip", "public_subnet"), ("floating_ip", "interface"), ("group", "subnet")} <= found


def test_names_give_the_same_order_as_references(parse):
    by_reference, by_name = (edges(parse(t.hot(**topology(style))).dependencies) for style in (t.ref, str))
    assert {edge for edge in by_reference if edge[0] in ("floating_ip", "group")} - by_name <= {
        ("floating_ip", "public"),
        ("floating_ip", "port"),
        ("group", "net"),
    }


@pytest.mark.slow
@pytest.mark.usefixtures("bench")
def test_no_edge_closes_a_cycle_in_a_template_that_stock_heat_can_order(parse):
    from heat.common import exception

    chance, orderable = random.Random(7), 0
    for _ in range(300):
        resources = topology(lambda name: chance.choice([t.ref, str])(name))
        for _ in range(chance.randint(1, 3)):
            first, second = chance.sample(sorted(resources), 2)
            resources[first]["depends_on"] = [*resources[first]["depends_on"], second]
        stack = parse(t.hot(**dict(chance.sample(sorted(resources.items()), len(resources)))))
        stock = stock_graph(stack)
        try:
            list(stock)
        except exception.HeatException:  # a cycle
            continue
        orderable += 1
        assert len(list(stack.dependencies)) == len(resources)
        assert edges(stock) <= edges(stack.dependencies)
    assert orderable > 100


def test_a_group_does_not_wait_for_a_subnet_that_waits_for_a_guest(parse):
    resources = topology(t.ref)
    resources["signal"] = t.resource("OS::Heat::WaitCondition", handle="h", timeout=1)
    resources["subnet"]["depends_on"] = "signal"
    assert ("group", "subnet") not in edges(parse(t.hot(**resources)).dependencies)


def test_a_floating_ip_on_a_servers_own_port_waits_for_the_interface(parse):
    resources = topology(t.ref)
    resources["server"] = t.resource("OS::Nova::Server", networks=[{"network": t.ref("net")}])
    resources["floating_ip"]["properties"]["port_id"] = {"get_attr": ["server", "addresses", "net", 0, "port"]}
    assert ("floating_ip", "interface") in edges(parse(t.hot(**resources)).dependencies)


SIGNAL = t.hot(signal=t.resource("OS::Heat::WaitCondition", handle="h", timeout=1))
NESTED_FILES = t.files(
    quiet=t.hot(value=t.resource("OS::Heat::Value", value=1)),
    signal=SIGNAL,
    deeper=t.hot(parameters={"count": 1}, group=t.group("signal.yaml")),
    endless=t.hot(again=t.resource("endless.yaml")),
    conditional={
        **t.hot(parameters={"id": ""}, signal={**SIGNAL["resources"]["signal"], "condition": "special"}),
        "conditions": {"special": {"equals": [t.param("id"), "special"]}},
    },
)


@pytest.mark.parametrize(
    "blocker, waits",
    [
        (t.resource("quiet.yaml"), True),
        (t.resource("OS::Heat::ResourceChain", resources=["quiet.yaml"]), True),
        (t.resource("conditional.yaml", id="plain"), True),
        (t.resource("conditional.yaml", id=t.ref("public")), False),
        (t.resource("signal.yaml"), False),
        (t.resource("deeper.yaml"), False),
        (t.resource("endless.yaml"), False),
        (t.resource("OS::Heat::ResourceChain", resources=["quiet.yaml", "signal.yaml"]), False),
        (t.resource("OS::Heat::AutoScalingGroup", resource={"type": "deeper.yaml"}), False),
        (t.resource("OS::Heat::Stack", template="{}"), False),
    ],
)
def test_a_guest_is_found_at_any_depth(parse, blocker, waits):
    resources = {**topology(t.ref), "blocker": blocker}
    resources["subnet"]["depends_on"] = "blocker"
    assert (("group", "subnet") in edges(parse(t.hot(**resources), files=NESTED_FILES).dependencies)) is waits


def test_a_guest_that_the_group_waits_for_anyway_is_no_obstacle(parse):
    resources = {**topology(t.ref), "blocker": t.resource("signal.yaml")}
    resources["net"]["depends_on"] = "blocker"
    assert ("group", "subnet") in edges(parse(t.hot(**resources), files=NESTED_FILES).dependencies)


def given(**resources):
    return t.hot(parameters={"network": "", "subnet": "", "port": "", "router": "", "count": 1}, **resources)


OWN_PORT = t.neutron("Port", network=t.param("network"))
DEEP_FILES = t.files(
    port=given(it=OWN_PORT),
    host=given(it=OWN_PORT, ip=t.neutron("FloatingIP", floating_network="outside", port_id=t.ref("it"))),
    hosts=given(group=t.group("host.yaml", network=t.param("network"))),
    ip=given(ip=t.neutron("FloatingIP", floating_network="outside", port_id=t.param("port"))),
    server=given(it=t.resource("OS::Nova::Server", networks=[{"port": t.param("port")}])),
    uplink=given(it=t.neutron("RouterInterface", router="outside", subnet=t.param("subnet"))),
    idle=given(it=t.resource("OS::Heat::Value", value=t.param("network"))),
)


def on_attribute(holder):
    return t.neutron("FloatingIP", floating_network="outside", port_id={"get_attr": [holder, "id"]})


@pytest.mark.parametrize(
    "user, waits_for",
    [
        (t.resource("port.yaml", network=t.ref("net")), {"subnet"}),
        (t.resource("idle.yaml", network=t.ref("net")), set()),
        (t.resource("host.yaml", network=t.ref("net")), {"subnet", "interface", "uplink"}),
        (t.resource("hosts.yaml", network="net"), {"subnet", "interface", "uplink"}),
        (t.resource("host.yaml", network=t.ref("public")), {"public_subnet"}),
        (t.resource("ip.yaml", port=t.ref("port")), {"interface", "uplink"}),
        (t.resource("ip.yaml", port={"get_attr": ["vip", "id"]}), {"interface", "uplink"}),
        (on_attribute("vip"), {"interface", "uplink"}),
        (t.resource("OS::Nova::Server", networks=[{"port": t.ref("port"), "network": "outside"}]), {"trunk"}),
        (t.resource("server.yaml", port=t.ref("port")), {"trunk"}),
    ],
)
def test_needs_and_providers_are_found_at_any_depth(parse, user, waits_for):
    resources = {name: each for name, each in topology(t.ref).items() if name != "group"}
    resources["vip"] = t.resource("port.yaml", network=t.ref("net"))
    resources["uplink"] = t.resource("uplink.yaml", subnet=t.ref("subnet"))
    resources["trunk"] = t.neutron("Trunk", port=t.ref("port"))
    stack = parse(t.hot(user=user, **resources), files=DEEP_FILES)
    providers = {"subnet", "public_subnet", "interface", "uplink", "trunk"}
    assert {each.name for each in stack.dependencies.requires(stack["user"])} & providers == waits_for
