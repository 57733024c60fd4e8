# SPDX-License-Identifier: Apache-2.0
"""Give a volume the zone that it is in."""

from heat_fixes.probes import Probe, Sandbox, expect, templates as t


def add_the_zone(sandbox: Sandbox) -> str:
    stack = sandbox.create(t.hot(volume=t.volume()))
    ids = stack.ids()
    zone = sandbox.cinder("GET", "/volumes/" + ids["volume"])["volume"]["availability_zone"]
    stack.update(t.hot(volume=t.volume(availability_zone=zone)))
    expect(stack.ids() == ids, "the volume was replaced with an empty one")
    return "the volume stayed"


PROBES = [Probe("give a volume its own zone", add_the_zone, needs_services=["block-storage"], needs_neutron=False)]
