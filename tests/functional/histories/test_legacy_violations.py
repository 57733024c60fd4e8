# SPDX-License-Identifier: Apache-2.0
"""Bugs of the legacy engine that a seed has shown. Each is a small history, which is played on both Heats."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional.histories.known import PORT, StillViolated, history_of
from tests.histories import checker, resource_types as rt, stacks
from tests.histories.history import TOP, own
from tests.histories.obstacles import NO_SUCH_ZONE

pytestmark = [pytest.mark.legacy_engine, pytest.mark.without_a_broker]
NETWORK = {"net": t.resource(rt.NET), "subnet": t.resource(rt.SUBNET, network=own("net"), cidr="10.1.0.0/24")}
SERVER = stacks.holder(rt.SERVER, own("port"))
MAPPING = {"volume_id": own("disk"), "boot_index": -1, "delete_on_termination": True}
WITH_A_DISK = {**SERVER, "properties": {**SERVER["properties"], "block_device_mapping_v2": [MAPPING]}}
FAILING_REPLACEMENT = {"edits": [["set", [TOP, "server", "properties", "availability_zone"], NO_SUCH_ZONE]]}
# For each: the resources, the steps, and the violation's invariant, resource and kind.
KNOWN = {
    "a server whose replacement has failed is left without its port": (
        {"port": PORT, "server": SERVER},
        [FAILING_REPLACEMENT],
        (8, "server", "is left without a port"),
    ),
    "going back deletes the old server, and with it a volume that has delete_on_termination": pytest.param(
        {"port": PORT, "disk": t.resource(rt.VOLUME, size=1), "server": WITH_A_DISK},
        [FAILING_REPLACEMENT, {"edits": [], "back": True}],
        (3, "disk", "is replaced or lost"),
        marks=pytest.mark.cinder,
    ),
    "the first update after an adoption replaces a port that gives its network by get_resource": (
        {"net": NETWORK["net"], "port": t.resource(rt.PORT, network=own("net"))},
        [{"edits": [], "adopt": True}, {"edits": []}],
        (3, "port", "is replaced or lost"),
    ),
    "a listener that has a pool hangs when it is renamed": pytest.param(
        {
            **NETWORK,
            "balancer": t.resource(rt.BALANCER, vip_subnet=own("subnet")),
            "listener": t.resource(rt.LISTENER, loadbalancer=own("balancer"), protocol="HTTP", protocol_port=80),
            "pool": t.resource(rt.POOL, listener=own("listener"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"),
        },
        [{"edits": [["rename", [TOP, "listener"], "front"]]}],
        (1, "front", "stays in progress"),
        marks=pytest.mark.octavia,
    ),
}


def commits(pair, history, key, on_stock):
    with checker.play(pair, history, on_stock) as outcomes:
        return any(each.key == key for outcome in outcomes for each in outcome.violations)


@pytest.mark.xfail(strict=True, raises=StillViolated)
@pytest.mark.parametrize("resources, steps, key", KNOWN.values(), ids=KNOWN)
def test_it_is_fixed(pair, resources, steps, key):
    history = history_of(resources, steps)
    assert commits(pair, history, key, on_stock=True)
    if commits(pair, history, key, on_stock=False):
        raise StillViolated(key)
