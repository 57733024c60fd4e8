# SPDX-License-Identifier: Apache-2.0
"""Dry-run an identical update, and a resize."""

from __future__ import annotations

from heat_fixes.probes import Probe, Sandbox, Stack, expect, templates as t


def _changes(stack: Stack, count: int) -> list[str]:
    listing = stack.dry_run(nested=True, parameters={"count": count})
    del listing["unchanged"]
    return sorted(f"{row['resource_name']} {action}" for action, rows in listing.items() for row in rows)


def rehearse(sandbox: Sandbox) -> str:
    member = t.hot(parameters={"network": ""}, port=t.neutron("Port", network=t.param("network")))
    group = t.group("member.yaml", "subnet", network=t.ref("net"))
    stack = sandbox.create(
        t.hot(parameters={"count": 1}, group=group, **t.private_network()), files=t.files(member=member)
    )
    identical = _changes(stack, 1)
    # Heat passes every update on to a nested stack, so that is always listed.
    expect(identical == ["0 updated", "group updated"], "an identical template lists: " + ", ".join(identical))
    grown = _changes(stack, 2)
    expect(grown == ["0 updated", "1 added", "group updated", "port added"], "a resize lists: " + ", ".join(grown))
    return "an identical template replaces nothing, and a resize adds only the new member"


PROBES = [Probe("dry runs", rehearse)]
