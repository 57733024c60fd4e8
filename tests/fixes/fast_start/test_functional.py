# SPDX-License-Identifier: Apache-2.0
"""fast_start: leaves start sooner, and updates that fail, overlap or are cancelled end as on stock Heat."""

import pytest

from heat_fixes.fixes.engine.fast_start import probe
from heat_fixes.probes import templates as t
from tests.cloud.heat import running_heat, with_package
from tests.functional import support as s

pytestmark = pytest.mark.convergence


@pytest.fixture(scope="module")
def heat(request, cloud):
    settings = {} if request.config.getoption("--stock") else with_package(fast_start=True)
    with running_heat(cloud, settings) as heat:
        yield heat


def slow(text, **properties):
    waits = {"create": 0, "update": 6}
    member = t.resource("OS::Heat::TestResource", value=text, action_wait_secs=waits, **properties)
    template = t.hot(**{f"r{i}": member for i in range(8)})
    template["outputs"] = {name: {"value": {"get_attr": [name, "output"]}} for name in template["resources"]}
    return template


def start_update(stack, template, **request):
    stack.start_update(template, **request)
    s.eventually(lambda: any(row["resource_status"] == "UPDATE_IN_PROGRESS" for row in stack.resources().values()))


@pytest.mark.fixes("resources were started in one second")
def test_the_probe(sandbox):
    assert probe.start_slow_resources(sandbox)


def test_the_last_of_two_overlapping_updates_wins(sandbox):
    stack = sandbox.create(slow("a"))
    start_update(stack, slow("b"))
    assert list(stack.update(slow("c")).outputs().values()) == ["c"] * 8


def test_a_cancelled_update_rolls_back(sandbox):
    stack = sandbox.create(slow("a"))
    start_update(stack, slow("b"), disable_rollback=False)
    sandbox.heat("POST", stack.path + "/actions", {"cancel_update": None})
    assert list(stack.expect("ROLLBACK_COMPLETE").outputs().values()) == ["a"] * 8


def test_a_failed_create_is_mended_by_an_update(sandbox):
    stack = sandbox.start(slow("a", fail=True)).expect("CREATE_FAILED")
    s.wait_for_workers(stack)
    assert list(stack.update(slow("b")).outputs().values()) == ["b"] * 8
