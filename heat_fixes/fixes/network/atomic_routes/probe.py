# SPDX-License-Identifier: Apache-2.0
"""Create and delete several routes of one router at the same moment."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t

COUNT = 6
ROUNDS = 3  # stock Heat may get through one by luck


def routes(sandbox: Sandbox) -> str:
    base = {**t.private_network(), "router": t.neutron("Router")}
    base["interface"] = t.neutron("RouterInterface", router=t.ref("router"), subnet=t.ref("subnet"))
    extra: t.Snippet = {}
    for number in range(COUNT):
        route = {"destination": f"203.0.113.{number}/32", "nexthop": "198.18.0.50"}
        extra[f"route{number}"] = t.neutron("ExtraRoute", "interface", router_id=t.ref("router"), **route)
    stack = sandbox.create(t.hot(**base))
    path = "/routers/" + stack.ids()["router"]
    for _ in range(ROUNDS):
        stack.update(t.hot(**base, **extra))
        found = len(sandbox.neutron("GET", path)["router"]["routes"])
        expect(found == COUNT, f"the router has {found} of {COUNT} routes")
        stack.update(t.hot(**base))
        left = len(sandbox.neutron("GET", path)["router"]["routes"])
        expect(left == 0, f"{left} routes were left behind")
    return f"the router had all {COUNT} routes, and then none"


PROBES = [Probe("routes at the same moment", routes, needs_extensions=["extraroute-atomic"])]
