# SPDX-License-Identifier: Apache-2.0
"""Grow a volume and make it read-only, in one update."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def change_two_things(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(volume=t.volume()))
    ids = stack.update(t.hot(volume=t.volume(size=2, read_only=True))).ids()
    volume = sandbox.cinder("GET", "/volumes/" + ids["volume"])["volume"]
    expect((volume["size"], volume["metadata"].get("readonly")) == (2, "True"), "only one of the changes was made")
    return "both changes were made"


PROBES = [
    Probe("grow a volume and protect it", change_two_things, needs_services=["block-storage"], needs_neutron=False)
]
