# SPDX-License-Identifier: Apache-2.0
"""What the tests of known violations share."""

from heat_fixes.probes import templates as t
from tests.histories import resource_types as rt
from tests.histories.history import TOP, outside, with_surroundings

PORT = t.resource(rt.PORT, network=outside("network:web4"))


class StillViolated(Exception):
    pass


def history_of(resources, steps):
    return {"files": with_surroundings({TOP: resources}), "steps": steps, "starts_on_stock": False, "recovers": True}
