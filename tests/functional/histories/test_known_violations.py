# SPDX-License-Identifier: Apache-2.0
"""Bugs of Heat's that a seed has shown in a stack which stock Heat cannot get as far with, so that nothing waives them.

Each is written anew as a small history. Where stock Heat can play that, it must commit the violation too.
"""

import random

import pytest

from heat_fixes.probes import templates as t
from tests.histories import checker, engines, project, resource_types as rt, stacks
from tests.histories.history import SURROUNDINGS, SWITCH, TOP, outside, own

pytestmark = [pytest.mark.convergence, pytest.mark.without_a_broker]
PORT = t.resource(rt.PORT, network=outside("network:web4"))
# For each: the resources, the steps, and the violation's invariant, resource and kind.
KNOWN = {
    "an EC2 instance whose update has failed is replaced": (
        {"port": PORT, "server": stacks.holder(rt.INSTANCE, own("port"))},
        [
            {"edits": [["rename", [TOP, "port"], "other"]], "fault": {"kind": "503", "calls": "^nova DELETE"}},
            {"edits": []},
        ],
        (3, "server", "is replaced or lost"),
    ),
    "--converge does not repair a member's network": (
        {"net": t.resource(rt.NET, name="web-net")},
        [{"edits": [], "meddle": ["rename", "net"], "converge": True}],
        (2, "net", "has the wrong name"),
    ),
    "a server is leaked if the reply to its creation is lost": (
        {"port": PORT},
        [
            {
                "edits": [["set", [TOP, "server"], stacks.holder(rt.SERVER, own("port"))]],
                "fault": {"kind": "lost", "calls": "^nova POST .*/servers$"},
            }
        ],
        (4, "a server called web-web1", "belongs to no resource"),
    ),
    "a trunk cannot be updated after the reply to a subport's removal is lost": (
        {
            "port": PORT,
            "subport": PORT,
            "trunk": t.resource(rt.TRUNK, port=own("port"), sub_ports=stacks.sub_ports("subport", 10)),
        },
        [
            {
                "edits": [["set", [TOP, "trunk", "properties", "sub_ports"], []]],
                "fault": {"kind": "lost", "calls": "^neutron PUT .*/trunks"},
            },
            {"edits": []},
        ],
        (5, "trunk", "fails"),
    ),
    "going back makes a subnet anew although the old one is still there": (
        {
            "net": t.resource(rt.NET),
            "subnet": t.resource(rt.SUBNET, network=own("net"), cidr="10.1.0.0/24"),
            "router": t.resource(rt.ROUTER),
            "interface": t.resource(rt.INTERFACE, router=own("router"), subnet=own("subnet")),
        },
        [{"edits": [["rename", [TOP, "net"], "other"]]}, {"edits": [], "back": True}],
        (5, "subnet", "fails"),
    ),
}


class StillViolated(Exception):
    pass


def history_of(resources, steps):
    files = {TOP: resources, SURROUNDINGS: {"motd": "", "default": "", SWITCH: True}}
    return {"files": files, "steps": steps, "starts_on_stock": False, "recovers": True}


@pytest.fixture
def pair(cloud):
    project.prepare(cloud)
    with engines.Pair(cloud) as pair:
        yield pair


@pytest.mark.xfail(strict=True, raises=StillViolated)
@pytest.mark.parametrize("name", KNOWN)
def test_it_is_fixed(pair, name):
    resources, steps, key = KNOWN[name]
    verdict = checker.check(pair, history_of(resources, steps))
    assert verdict.violations == []
    if key in [each.key for each in verdict.waived]:
        raise StillViolated(name)


@pytest.mark.octavia
@pytest.mark.needs("duplicates_in_pools")
@pytest.mark.xfail(strict=True, raises=StillViolated)
def test_a_pool_member_whose_update_has_failed_is_kept(pair):
    """Stock Heat sets out to replace it too, and hangs."""
    writer = stacks.StackWriter(random.Random(0), "balancer")
    pool = writer.balancer({"subnet": outside("subnet:web4")})
    address = {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}
    member = t.resource(rt.POOL_MEMBER, pool=pool, address=address, protocol_port=80, weight=1)
    edit = ["set", [TOP, "member", "properties", "weight"], 5]
    steps = [{"edits": [edit], "fault": {"kind": "503", "calls": "^octavia PUT"}}, {"edits": []}]
    with checker.play(pair, history_of({**writer.top, "port": PORT, "member": member}, steps)) as outcomes:
        found = [each.key for outcome in outcomes for each in outcome.violations]
    if found == [(3, "member", "is replaced or lost")]:
        raise StillViolated(found)
    assert found == []
