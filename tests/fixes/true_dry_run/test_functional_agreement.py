# SPDX-License-Identifier: Apache-2.0
"""Make many small changes, and compare each dry run with the update that follows it."""

import random

import pytest

from heat_fixes.probes import Sandbox, templates as t
from heat_fixes.probes.sandbox import CloudRefused
from tests.fixes.true_dry_run.test_functional import by_place
from tests.functional import support as s

SEED, STACKS = 2026, 3
# Each is turned on once and off once. An unhealthy resource is replaced both times.
CHANGES = [
    *("net name", "subnet DNS", "router name", "rule", "firewall", "port name", "spelling", "floating IP"),
    *("server metadata", "user data", "spare CIDR", "extra port", "count", "member", "nested network", "nothing"),
    *("unhealthy spare_net", "unhealthy firewall"),
]


def build(on, name, networks):
    """Return the template and its files, with some of the changes made."""

    def pick(change, changed, plain):
        return changed if change in on else plain

    net_name = name + pick("net name", "-new", "")
    spare_subnet = t.neutron(
        "Subnet", network=t.ref("spare_net"), cidr=pick("spare CIDR", "10.2.0.0/24", "10.1.0.0/24")
    )
    resources = {
        **t.private_network(name=net_name),
        "router": t.neutron(
            "Router", name=pick("router name", "b", "a"), external_gateway_info={"network": networks["external"]}
        ),
        "interface": t.neutron("RouterInterface", router_id=t.ref("router"), subnet_id=t.ref("subnet")),
        "firewall": t.neutron("SecurityGroup", rules=[{"protocol": pick("rule", "udp", "tcp")}]),
        "port": t.neutron(
            "Port",
            name=pick("port name", "b", "a"),
            security_groups=pick("firewall", [], [t.ref("firewall")]),
            **{pick("spelling", "network_id", "network"): t.ref("net")},
        ),
        "named_port": t.neutron("Port", network=net_name),
        "floating_ip": t.neutron(
            "FloatingIP",
            floating_network=networks["external"],
            port_id=t.ref(pick("floating IP", "named_port", "port")),
        ),
        "server": s.server(metadata={"a": pick("server metadata", "2", "1")}, user_data=pick("user data", "b", "a")),
        "spare_net": t.neutron("Net"),
        "spare_subnet": spare_subnet,
        "spare_port": t.neutron("Port", network=t.ref("spare_net"), fixed_ips=[{"subnet": t.ref("spare_subnet")}]),
        "rule": t.neutron(
            "SecurityGroupRule", security_group={"get_attr": ["spare_firewall", "show", "id"]}, protocol="udp"
        ),
        "spare_firewall": t.neutron("SecurityGroup"),
        "group": t.group("member.yaml", network=t.ref("net")),
        "nested": t.resource(
            "member.yaml", "subnet", network=pick("nested network", networks["network"], t.ref("net"))
        ),
        **pick("extra port", {"extra": t.neutron("Port", network=t.ref("net"))}, {}),
    }
    resources["subnet"]["properties"]["dns_nameservers"] = pick("subnet DNS", ["192.0.2.1"], [])
    port = t.neutron("Port", network=t.param("network"), name=pick("member", "b", "a"))
    files = t.files(member=t.hot(parameters={"network": ""}, port=port))
    return t.hot(parameters={"count": pick("count", 2, 1)}, **resources), files


def state(stack):
    rows = stack.resources().items()
    return {
        "/".join(f"/{path}".split("/")[-2:]): (row["physical_resource_id"], row["updated_time"]) for path, row in rows
    }


def outcome(before, after):
    if not (before and after):
        return "added" if after else "deleted"
    return "replaced" if before[0] != after[0] else "updated" if before != after else "unchanged"


def comparable(actions):
    """Heat passes every update on to each nested stack, so for those only the contents count."""
    parents = {place.split("/")[0] for place in actions}
    return {
        p: "passed on" if p.split("/")[1] in parents and a in ("updated", "unchanged") else a
        for p, a in actions.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("part", range(STACKS))
@pytest.mark.needs("keep_group_ports", "same_stack_names")
def test_the_dry_run_agrees_with_the_update(sandbox, stock, networks, part):
    chance = random.Random(SEED)
    steps = chance.sample(CHANGES, len(CHANGES))[part::STACKS] * 2
    chance.shuffle(steps)
    name, on, stock_was_right = Sandbox.unique("net"), set(), 0
    template, files = build(on, name, networks)
    stack = sandbox.create(template, files=files)
    for change in steps:
        on ^= {change}
        if change.startswith("unhealthy"):
            s.mark_unhealthy(stack, change.split()[1])
        template, files = build(on, name, networks)
        before = state(stack)
        foretold = comparable(by_place(stack.dry_run(template, nested=True, files=files)))
        by_stock = stock_dry_run(s.through(stock, stack), template, files)

        after = state(stack.update(template, files=files))

        done = comparable({place: outcome(before.get(place), after.get(place)) for place in {*before, *after}})
        assert foretold == done, change
        stock_was_right += by_stock == done
    print(f"stock Heat foretold {stock_was_right} of {len(steps)}")


def stock_dry_run(stack, template, files):
    try:
        return comparable(by_place(stack.dry_run(template, nested=True, files=files)))
    except CloudRefused:
        return None
