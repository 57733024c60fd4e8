# SPDX-License-Identifier: Apache-2.0
"""Fail each call of each small update in turn. The same template or the old one must then repair the stack."""

import contextlib

import pytest

from tests.cloud.heat import running_heat, with_package
from tests.functional.outages.player import FAULTS, WAYS, Player, Point
from tests.functional.outages.updates import UPDATES

pytestmark = [pytest.mark.convergence, pytest.mark.sweep]
# The points that stock Heat fails in the same way, and how: (update, fault, point, way) and the kind of violation.
AS_ON_STOCK_HEAT = {
    # Nothing tells a port that pins no address, and whose ID Heat never got, from somebody else's.
    ("growing_group", fault, Point("neutron POST /v2.0/ports"), way): "leaked"
    for fault in ("lost", "killed")
    for way in WAYS
}
IN_CI = [("rule", "lost"), ("renamed_port", "503"), ("route", "outage")]


@pytest.fixture(scope="module")
def external(cloud):
    """An external network that is never deleted, since a stack that fails a sweep may be beyond deletion."""
    network = cloud.call("POST", "neutron", "/v2.0/networks", json={"network": {"router:external": True}})["network"]
    subnet = {"network_id": network["id"], "cidr": "198.19.0.0/22", "ip_version": 4, "enable_dhcp": False}
    cloud.call("POST", "neutron", "/v2.0/subnets", json={"subnet": subnet})
    return network["id"]


def marks(name):
    update = UPDATES[name]
    return [pytest.mark.needs(*update.fixes)] + [pytest.mark.octavia] * (update.needs == "pool")


def sweeps():
    for name in UPDATES:
        for fault in (*FAULTS, "reads"):
            yield pytest.param(name, fault, marks=marks(name) + [pytest.mark.quick] * ((name, fault) in IN_CI))


def known_points():
    for (name, fault, point, way), kind in AS_ON_STOCK_HEAT.items():
        yield pytest.param(name, fault, point, way, kind, marks=marks(name), id=f"{name}-{fault}-{point.call}-{way}")


@contextlib.contextmanager
def playing(heat, name, fault, external):
    with contextlib.ExitStack() as running:
        if fault == "killed":  # other tests share the cloud's own two
            heat = running.enter_context(running_heat(heat.cloud, {} if heat.name == "stock" else with_package()))
        earlier = heat.swallowed_errors()
        player = Player(heat, UPDATES[name], external)
        yield player
        player.finish()
        assert heat.swallowed_errors() == earlier


@pytest.mark.parametrize("name, fault", list(sweeps()))
def test_each_point(heat, external, name, fault):
    with playing(heat, name, fault, external) as player:
        points = player.points()
        if fault == "reads":  # there are many, so the ways take turns
            reads = [point for point in points if point.is_a_read]
            plays = [(point, "503", WAYS[number % 2]) for number, point in enumerate(reads)]
        else:
            plays = [(point, fault, way) for point in points if not point.is_a_read for way in WAYS]
        outcomes = {}
        for play in plays:
            point, kind, way = play
            if (name, kind, point, way) not in AS_ON_STOCK_HEAT:
                outcomes[play] = player.play(*play)
                with open(heat.cloud.directory / "sweep.log", "a") as log:
                    print(name, *play, *outcomes[play], file=log)
    assert {play: problem for play, (_, problem) in outcomes.items() if problem} == {}
    # Heat polls, so it does not repeat each read.
    hits = [has_hit for has_hit, _ in outcomes.values()]
    assert plays and (any(hits) if fault == "reads" else all(hits))


class FailsAsOnStockHeat(Exception):
    pass


@pytest.mark.xfail(strict=True, raises=FailsAsOnStockHeat)
@pytest.mark.parametrize("name, fault, point, way, kind", list(known_points()))
def test_a_point_that_stock_heat_fails_too(heat, stock_heat, external, name, fault, point, way, kind):
    problems = []
    for each in (stock_heat, heat):
        with playing(each, name, fault, external) as player:
            has_hit, problem = player.play(point, fault, way)
        assert has_hit
        problems.append(problem and problem.partition(":")[0])
    assert problems[0] == kind, "stock Heat does not fail this point in that way"
    if problems[1]:
        assert problems[1] == kind
        raise FailsAsOnStockHeat(kind)
