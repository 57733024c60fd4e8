# SPDX-License-Identifier: Apache-2.0
"""Wait for the end of a request. Nothing here takes a slow machine for a hang."""

import time

from tests.histories import inventory

# Heat's longest wait between two changes is about a minute, before its last retry of a deletion.
ROUNDS = 45
ROUND_SECONDS = 2


def is_idle(heat):
    return not any(heat.work_in_progress.iterdir())


def until_idle(heat, records, project, unless=lambda: False):
    """Return False if the engine keeps working and gets nowhere.

    That is measured in rounds of calls to each service, so it takes longer on a machine that is short of time.
    """
    previous, rounds = None, 0
    while rounds < ROUNDS:
        deadline = time.monotonic() + ROUND_SECONDS
        while time.monotonic() < deadline:
            if unless() or is_idle(heat):
                return True
            time.sleep(0.15)
        present = records.tree(), records.last_event()
        rounds = rounds + 1 if present == previous else 0
        previous = present
        if rounds > 5 and inventory.is_moving(inventory.take(project)):
            rounds -= 0.8  # a service that works for ever is a hang too
    return False


def until_still(take_snapshot, snapshot):
    """Return a snapshot once the services have finished what Heat left them with."""
    for _ in range(ROUNDS):
        time.sleep(1)
        previous, snapshot = snapshot, take_snapshot()
        if snapshot.state() == previous.state() and not inventory.is_moving(snapshot.objects):
            break
    return snapshot
