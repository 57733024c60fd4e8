# SPDX-License-Identifier: Apache-2.0
"""The rule that decides whose resource a name means."""

import uuid

import pytest

from heat_fixes.probes import templates as t

NET, PORT = t.neutron("Net", name="mine"), t.neutron("Port", network="mine")
EXTERNAL = t.neutron("Net", name="mine", value_specs={"router:external": "true"})
FLOATING_IP = t.neutron("FloatingIP", floating_network="mine")
SOME_ID = str(uuid.UUID(int=1))


def subnet(network):
    return t.neutron("Subnet", name="sub", network=network, cidr="10.0.0.0/24")


def on_subnet(network):
    return t.neutron("Port", network=network, fixed_ips=[{"subnet": "sub"}])


CASES = {
    "plain": ({"net": NET, "user": PORT}, {"net"}),
    "deprecated spelling": ({"net": NET, "user": t.neutron("Port", network_id="mine")}, {"net"}),
    "string function": ({"net": NET, "user": t.neutron("Port", network={"list_join": ["", ["mi", "ne"]]})}, {"net"}),
    "if": ({"net": NET, "user": t.neutron("Port", network={"if": [True, "mine", t.ref("net")]})}, {"net"}),
    "list function beside a reference": (
        {
            "a": t.neutron("SecurityGroup", name="a"),
            "b": t.neutron("SecurityGroup"),
            "user": t.neutron("Port", security_groups={"list_concat": [["a"], [t.ref("b")]]}),
        },
        {"a"},
    ),
    "alias": ({"net": {**NET, "type": "My::Net"}, "user": PORT}, {"net"}),
    "mapped to a template": ({"net": {**NET, "type": "OS::Neutron::ProviderNet"}, "user": PORT}, set()),
    "two of the name": ({"net": NET, "twin": NET, "user": PORT}, set()),
    "the twin is disabled": ({"net": NET, "twin": {**NET, "condition": False}, "user": PORT}, {"net"}),
    "external_id": ({"net": {**NET, "external_id": SOME_ID}, "user": PORT}, set()),
    "shaped like an ID": ({"net": t.neutron("Net", name=SOME_ID), "user": t.neutron("Port", network=SOME_ID)}, set()),
    "it depends on the user": (
        {"net": {**NET, "depends_on": "x"}, "x": t.neutron("Router", "user"), "user": PORT},
        set(),
    ),
    "itself": ({"user": t.neutron("SecurityGroup", name="a", rules=[{"remote_group_id": "a"}])}, set()),
    "not external": ({"net": NET, "user": FLOATING_IP}, set()),
    "external": ({"net": EXTERNAL, "user": FLOATING_IP}, {"net"}),
    "subnet of the network beside it": (
        {"net": NET, "sub": subnet(t.ref("net")), "user": on_subnet("mine")},
        {"net", "sub"},
    ),
    "subnet of another network": ({"net": NET, "sub": subnet("other"), "user": on_subnet("mine")}, {"net"}),
    "subnet of an outside network": ({"sub": subnet("other"), "user": on_subnet("other")}, {"sub"}),
    "somebody else's key pair": (
        {
            "key": t.resource("OS::Nova::KeyPair", name="k", user="u"),
            "user": t.resource("OS::Nova::Server", key_name="k"),
        },
        set(),
    ),
    "nonsense": ({"net": NET, "user": t.neutron("Port", network={"a": 1}, fixed_ips="x")}, set()),
}


@pytest.mark.parametrize("case", CASES)
def test_rule(parse, case):
    from heat_fixes.heatlib.templates.index import TemplateIndex

    resources, expected = CASES[case]
    mappings = {"My::Net": "OS::Neutron::Net", "OS::Neutron::ProviderNet": "net.yaml"}
    stack = parse(t.hot(**resources), {"resource_registry": mappings})
    assert set(TemplateIndex.of(stack).own_names("user").values()) == expected


def test_the_index_does_not_keep_its_stack_alive(parse):
    import gc
    import weakref

    from heat_fixes.heatlib.templates.index import TemplateIndex

    stack = parse(t.hot(net=NET, user=PORT))
    assert TemplateIndex.of(stack).own_names("user")
    definition = weakref.ref(stack.defn)
    del stack
    gc.collect()
    assert definition() is None
