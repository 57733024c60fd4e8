# SPDX-License-Identifier: Apache-2.0
"""Fail each call of each small update in turn. The same template or the old one must then repair the stack."""

import pytest

from tests.functional.outages.sweep import WAYS, Point, Sweep
from tests.functional.outages.updates import UPDATES
from tests.histories import checker
from tests.histories.sender import FAULTS

pytestmark = [pytest.mark.convergence, pytest.mark.sweep, pytest.mark.without_a_broker]
# The points that stock Heat fails in the same way, and how: (update, fault, point, way) and the kind of violation.
AS_ON_STOCK_HEAT = {
    # Nothing tells a port that pins no address, and whose ID Heat never got, from somebody else's.
    ("growing_group", fault, Point("neutron POST /v2.0/ports"), way): "belongs to no resource"
    for fault in ("lost", "killed")
    for way in WAYS
}
# Heat reads a server before it detaches a port. After a 503 there, it detaches nothing, and waits in vain.
BEFORE_A_DETACH = Point("nova GET /v2.1/servers/ID", 2)
AS_ON_STOCK_HEAT["replaced_server", "503", BEFORE_A_DETACH, "back"] = "InterfaceDetachFailed"
# It reads the server again to see whether the port has gone, and takes None for its addresses after a 503.
AFTER_A_DETACH = Point("nova GET /v2.1/servers/ID", 3)
AS_ON_STOCK_HEAT["replaced_server", "503", AFTER_A_DETACH, "again"] = "AttributeError"
# Stock Heat fails this update before it gets to those reads.
BEYOND_STOCK_HEAT = {
    ("changed_entry", "503", BEFORE_A_DETACH, "again"): "RetryError",
    ("changed_entry", "503", AFTER_A_DETACH, "back"): "AttributeError",
}
WITHOUT_WRITES = ["renamed_association"]
IN_CI = [("rule", "lost"), ("renamed_port", "503"), ("route", "outage")]


def marks(name):
    update = UPDATES[name]
    services = [getattr(pytest.mark, service) for service in checker.services_for(update.old)]
    return [pytest.mark.needs(*update.fixes), *services]


def sweeps():
    for name in UPDATES:
        for fault in ["reads"] if name in WITHOUT_WRITES else [*FAULTS, "reads"]:
            yield pytest.param(name, fault, marks=marks(name) + [pytest.mark.quick] * ((name, fault) in IN_CI))


def known(points):
    for (name, fault, point, way), kind in points.items():
        yield pytest.param(name, fault, point, way, kind, marks=marks(name), id=f"{name}-{fault}-{point.call}-{way}")


@pytest.mark.parametrize("name, fault", list(sweeps()))
def test_each_point(pair, name, fault):
    sweep = Sweep(pair.package(), UPDATES[name])
    points = sweep.points()
    assert all(point.is_a_read for point in points) == (name in WITHOUT_WRITES)
    if fault == "reads":  # there are many, so the ways take turns
        reads = [point for point in points if point.is_a_read]
        plays = [(point, "503", WAYS[number % 2]) for number, point in enumerate(reads)]
    else:
        plays = [(point, fault, way) for point in points if not point.is_a_read for way in WAYS]
    hits = []
    for point, kind, way in plays:
        if (name, kind, point, way) not in [*AS_ON_STOCK_HEAT, *BEYOND_STOCK_HEAT]:
            has_hit, problems = sweep.play(point, kind, way)
            assert problems == [], (point, way)
            hits.append(has_hit)
    assert sweep.player.delete().violations == []
    # Heat polls, so it does not repeat each read.
    assert plays and (any(hits) if fault == "reads" else all(hits))


class FailsAsOnStockHeat(Exception):
    pass


def play_a_known_failure(heat, name, fault, point, way, kind):
    has_hit, problems = Sweep(heat, UPDATES[name]).play(point, fault, way)
    assert has_hit and all(kind in each for each in problems)
    if problems:
        raise FailsAsOnStockHeat(kind)


@pytest.mark.xfail(strict=True, raises=FailsAsOnStockHeat)
@pytest.mark.parametrize("name, fault, point, way, kind", list(known(AS_ON_STOCK_HEAT)))
def test_a_point_that_stock_heat_fails_too(pair, name, fault, point, way, kind):
    has_hit, on_stock = Sweep(pair.stock(), UPDATES[name]).play(point, fault, way)
    assert has_hit and any(kind in each for each in on_stock), "stock Heat does not fail this point in that way"
    play_a_known_failure(pair.package(), name, fault, point, way, kind)


@pytest.mark.xfail(strict=True, raises=FailsAsOnStockHeat)
@pytest.mark.parametrize("name, fault, point, way, kind", list(known(BEYOND_STOCK_HEAT)))
def test_a_point_that_stock_heat_does_not_reach(pair, name, fault, point, way, kind):
    play_a_known_failure(pair.package(), name, fault, point, way, kind)
