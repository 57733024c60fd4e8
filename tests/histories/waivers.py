# SPDX-License-Identifier: Apache-2.0
"""The known bugs of upstream's that the package does not fix. No other violation is waived.

Nothing that a fix repairs belongs here, or the histories would pass without that fix.
"""

import re
from typing import Collection, NamedTuple

from tests.histories import resource_types as rt


class Waiver(NamedTuple):
    bug: str
    invariant: int
    types: Collection[str]  # for what no resource stands for, such as a leaked server, the start of its name
    reason: str  # a pattern for the violation's resource, kind and detail
    occasion: str = ""  # a pattern for how the request ended, and the call that was made to fail in it
    only_on_legacy: bool = False  # on the convergence engine, a fix repairs it

    def covers(self, violation):
        if self.only_on_legacy and not violation.is_legacy:
            return False
        has_the_type = violation.types.intersection(self.types) or violation.resource.startswith(tuple(self.types))
        has_the_reason = re.search(self.reason, f"{violation.resource} {violation.kind}: {violation.detail}")
        has_the_occasion = re.search(self.occasion, violation.occasion)
        return bool(violation.invariant == self.invariant and has_the_type and has_the_reason and has_the_occasion)


def of(violation):
    return next((waiver for waiver in WAIVERS if waiver.covers(violation)), None)


WAIVERS = [
    Waiver(
        "A rollback cannot bring back a volume that the update has dropped.",
        invariant=2,
        types=[rt.VOLUME],
        reason="is not in the cloud",
        occasion="^ROLLBACK_COMPLETE",
    ),
    Waiver(
        "A rollback cannot bring back a retained resource that the update has dropped.",
        invariant=2,
        types=[rt.PORT],
        reason="is not in the cloud: it has Retain",
        occasion="^ROLLBACK_COMPLETE",
    ),
    Waiver(
        "--converge does not repair the name of a network.",
        invariant=2,
        types=[rt.NET],
        reason=r"has the wrong name: \['meddled'\]",
    ),
    Waiver(
        "A rule stays in its group if the reply to its creation is lost.",
        invariant=2,
        types=[rt.FIREWALL],
        reason="has the wrong rules",
        occasion="^ROLLBACK_COMPLETE after neutron POST .*/security-group-rules$",
    ),
    Waiver(
        "An EC2 instance whose update has failed is replaced.",
        invariant=3,
        types=[rt.INSTANCE],
        reason="is replaced or lost",
    ),
    Waiver(
        "A server or a volume is left behind if the reply to its creation is lost.",
        invariant=4,
        types=["a server", "a volume"],
        reason="belongs to no resource",
        occasion=" after (nova|cinder) POST .*/(servers|volumes)$",
    ),
    Waiver(
        "A port outside a group cannot be replaced while it has a floating IP.",
        invariant=5,
        types=[rt.PORT],
        reason="^(?!group).* fails: .* Cannot update the fixed_ips",
    ),
    Waiver(
        "A port with a pinned MAC address cannot be replaced under its own name.",
        invariant=5,
        types=[rt.PORT],
        reason="(^|/)port fails: .* MacAddressInUse",
    ),
    Waiver(
        "Going back cannot give a port to a new server in the spare member that a failed rolling update has added.",
        invariant=5,
        types=[rt.SERVER],
        reason="^group/[a-z0-9]{12}/.* fails: .* is still in use",
    ),
    Waiver(
        "When a subnet is replaced, a new port that names only its network can get an address in the old one.",
        invariant=5,
        types=[rt.SUBNET],
        reason="fails: UPDATE_FAILED: Conflict: .* One or more ports have an IP allocation",
    ),
    Waiver(
        "Going back makes a subnet anew although the old one is still there.",
        invariant=5,
        types=[rt.SUBNET],
        reason="fails: .* overlaps with another subnet",
    ),
    Waiver(
        "On the legacy engine, a server whose replacement has failed is left without its ports.",
        invariant=8,
        types=[rt.SERVER],
        reason="is left without a port",
        occasion="^UPDATE_FAILED",
        only_on_legacy=True,
    ),
]
# Strict expected failures of the legacy engine: the first violation of each seed. A waiver for these would either cover
# what a fix repairs, or never apply, since stock Heat stops sooner. test_legacy_violations.py shows each on stock Heat.
LEGACY_SEEDS = {
    7: (1, "front", "stays in progress"),
    13: (3, "portx", "is replaced or lost"),
    14: (3, "group/0/scratch-disk", "is replaced or lost"),
}
