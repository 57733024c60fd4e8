# SPDX-License-Identifier: Apache-2.0
"""Mark a router interface unhealthy, and update its stack."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def repair(sandbox: Sandbox) -> str:
    interface = t.neutron("RouterInterface", router=t.ref("router"), subnet=t.ref("subnet"))
    stack = sandbox.create(t.hot(router=t.neutron("Router"), interface=interface, **t.private_network()))
    sandbox.heat("PATCH", stack.path + "/resources/interface", {"mark_unhealthy": True})
    ids = stack.update().ids()
    ports = sandbox.neutron("GET", "/ports", device_id=ids["router"], network_id=ids["net"])["ports"]
    expect(len(ports) == 1, "the router has lost its interface")
    return "the update completed, and the router has its interface"


PROBES = [Probe("update a failed router interface", repair, needs_extensions=["router"])]
