# SPDX-License-Identifier: Apache-2.0
"""Grow a group, and see that its old members keep their ports."""

from __future__ import annotations

from typing import Any

from heat_fixes.probes import Probe, Sandbox, expect, templates as t
from heat_fixes.probes.wiring import addresses


def _grow(sandbox: Sandbox, surroundings: t.Snippet, member: t.Snippet, **properties: Any) -> str:
    if sandbox.server:
        member["server"] = t.server(sandbox.server, {"port": t.ref("port")})
    member["port"] = t.neutron("Port", network=t.param("network"), replacement_policy="REPLACE_ALWAYS")
    properties["network"] = t.ref("net")
    template = t.hot(
        parameters={"count": 3}, group=t.group("member.yaml", list(surroundings), **properties), **surroundings
    )
    stack = sandbox.create(template, files=t.files(member=t.hot(parameters=dict.fromkeys(properties, ""), **member)))
    before = addresses(stack)
    after = addresses(stack.update(parameters={"count": 4}))
    lost = [path for path in before if after.get(path) != before[path]]
    expect(not lost, f"{len(lost)} of the {len(before)} old members lost their ports")
    expect(len(after) == 4, f"the group has {len(after)} ports, not 4")
    if sandbox.server:
        expect(all(port["device_id"] for port in after.values()), "a port is on no server")
    return f"all {len(before)} old {'servers' if sandbox.server else 'members'} kept their ports"


def ports(sandbox: Sandbox) -> str:
    return _grow(sandbox, t.private_network(), {})


def floating_ips(sandbox: Sandbox) -> str:
    member = {"floating_ip": t.neutron("FloatingIP", floating_network=t.param("external"), port_id=t.ref("port"))}
    surroundings = {**t.private_network(), **t.external_network(), **t.router()}
    return _grow(sandbox, surroundings, member, external=t.ref("public_net")) + " and floating IPs"


PROBES = [Probe("grow a group", ports), Probe("grow a group with floating IPs", floating_ips, needs_admin=True)]
