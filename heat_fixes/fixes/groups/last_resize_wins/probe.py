# SPDX-License-Identifier: Apache-2.0
"""Send a burst of resizes. On stock Heat, the last one fails only some of the time, so this sends several bursts."""

import time
from typing import Sequence

from heat_fixes.probes import Probe, Sandbox, Stack, expect, templates as t

SECONDS_APART = 1.5


def create_group(sandbox: Sandbox) -> Stack:
    waits = dict.fromkeys(["create", "update", "delete"], 2)
    member = t.hot(slow=t.resource("OS::Heat::TestResource", action_wait_secs=waits))
    return sandbox.create(t.hot(parameters={"count": 1}, group=t.group("member.yaml")), files=t.files(member=member))


def burst(stack: Stack, sizes: Sequence[int]) -> None:
    for size in sizes:
        stack.start_update(parameters={"count": size})
        time.sleep(SECONDS_APART)
    members = stack.expect("UPDATE_COMPLETE").resources("member.yaml")
    expect(set(members) == {f"group/{number}" for number in range(sizes[-1])}, "the group has " + ", ".join(members))


def bursts(sandbox: Sandbox) -> str:
    sandbox.require_convergence()
    stack = create_group(sandbox)
    for sizes in ([2, 3, 4], [3, 2, 1]) * 2:
        burst(stack, sizes)
    return "the last resize of each of 4 bursts completed"


PROBES = [Probe("bursts of resizes", bursts, is_a_race=True, needs_neutron=False)]
