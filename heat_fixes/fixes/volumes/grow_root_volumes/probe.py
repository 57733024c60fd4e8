# SPDX-License-Identifier: Apache-2.0
"""Grow the volume that a server boots from."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def grow(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(**t.boot_from_volume(sandbox.server, size=20)))
    # Stock Heat never gives up by itself.
    ids = stack.update(t.hot(**t.boot_from_volume(sandbox.server, size=21)), timeout_mins=2).ids()
    volume = sandbox.cinder("GET", "/volumes/" + ids["root"])["volume"]
    expect((volume["size"], volume["status"]) == (21, "in-use"), "the volume has not grown, or is detached")
    return "the volume grew while its server had it"


PROBES = [Probe("grow a root volume", grow, needs_server=True, needs_services=["block-storage"])]
