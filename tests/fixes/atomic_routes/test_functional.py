# SPDX-License-Identifier: Apache-2.0
"""atomic_routes. Its probe has the race."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

ROUTE = {"destination": "203.0.113.0/24", "nexthop": "198.18.0.50"}
BASE = {
    **t.private_network(),
    "router": t.neutron("Router"),
    "interface": t.neutron("RouterInterface", router=t.ref("router"), subnet=t.ref("subnet")),
}
WITH_ROUTE = t.hot(route=t.neutron("ExtraRoute", "interface", router_id=t.ref("router"), **ROUTE), **BASE)


def routes(stack):
    return stack.sandbox.neutron("GET", "/routers/" + stack.ids()["router"])["router"]["routes"]


def test_a_route_passes_between_the_heats_and_somebody_elses_is_refused(sandbox, stock):
    stack = sandbox.create(WITH_ROUTE)
    assert stack.ids()["route"] == f"{stack.ids()['router']}:203.0.113.0/24:198.18.0.50" and routes(stack) == [ROUTE]
    assert routes(s.through(stock, stack).update(t.hot(**BASE))) == []

    path = "/routers/" + stack.ids()["router"]
    sandbox.neutron("PUT", path, {"router": {"routes": [ROUTE]}})
    assert "duplicates an existing route" in s.fail_update(stack, WITH_ROUTE)
    assert routes(stack.update(t.hot(**BASE))) == [ROUTE]
    sandbox.neutron("PUT", path, {"router": {"routes": []}})


@pytest.mark.fixes('routes(stack) == [] and f"PUT')
def test_the_routers_list_is_never_written(cloud, alone):
    stack = alone.create(WITH_ROUTE).update(t.hot(**BASE))
    assert routes(stack) == [] and f"PUT /v2.0/routers/{stack.ids()['router']}" not in s.writes(cloud, alone)


@pytest.mark.fixes("Route duplicates")
def test_a_route_whose_reply_is_lost_is_sent_again(cloud, sandbox):
    interface = t.neutron("RouterInterface", router=t.ref("router"), subnet=t.ref("subnet"))
    resources = {"router": t.neutron("Router"), "interface": interface, **t.private_network()}
    wanted = {"destination": "203.0.113.0/24", "nexthop": "198.18.0.9"}
    route = t.neutron("ExtraRoute", "interface", router_id=t.ref("router"), **wanted)
    stack = sandbox.create(t.hot(**resources))
    with faults.failing(cloud, "^neutron PUT .*/routers/", after=True, sandbox=sandbox):
        s.fail_update(stack, t.hot(route=route, **resources))
    assert sandbox.neutron("GET", "/routers/" + stack.update().ids()["router"])["router"]["routes"] == [wanted]
