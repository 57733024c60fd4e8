# SPDX-License-Identifier: Apache-2.0
"""nested_waits. Each test has an engine of its own, since the bug stops that for everybody."""

import contextlib
import itertools

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.heat import running_heat, with_package
from tests.functional import support as s

pytestmark = [pytest.mark.convergence, pytest.mark.backport, pytest.mark.waits_long]
VALUE = t.resource("OS::Heat::Value", value="value")


@pytest.fixture
def engine(request, cloud):
    """The stacks are left in its database, which nothing else uses. They have nothing in the cloud."""
    with contextlib.ExitStack() as cleanup:

        def start(**settings):
            is_stock = request.config.getoption("--stock")
            return cleanup.enter_context(
                running_heat(cloud, {"DEFAULT": settings} if is_stock else with_package(settings))
            )

        yield start


def nested(seconds):
    slow = t.resource("OS::Heat::TestResource", action_wait_secs={"create": seconds}, value="slow")
    inner = {**t.hot(slow=slow), "outputs": {"said": {"value": {"get_attr": ["slow", "output"]}}}}
    member = {**t.hot(inner=t.resource("inner.yaml")), "outputs": {"said": {"value": {"get_attr": ["inner", "said"]}}}}
    return t.files(member=member, inner=inner)


def all_at_once(count):
    """Heat starts them a second apart only if they depend on nothing."""
    members = {f"member{number}": t.resource("member.yaml", "first") for number in range(count)}
    readers = {f"{name}_reader": t.resource("OS::Heat::Value", value={"get_attr": [name, "said"]}) for name in members}
    return t.hot(first=VALUE, **members, **readers)


def most_at_once(heat, name):
    query = "SELECT resource_status FROM event WHERE resource_name = :name AND resource_action = 'CREATE' ORDER BY id"
    steps = [1 if status == "IN_PROGRESS" else -1 for (status,) in s.in_database(heat, query, name=name)]
    return max(itertools.accumulate(steps))


def finish(stack):
    assert stack.sandbox.wait_for(lambda: stack.show()["stack_status"] != "CREATE_IN_PROGRESS", 120), "it hangs"
    return stack.expect("CREATE_COMPLETE")


@pytest.mark.fixes("it hangs")
@pytest.mark.parametrize("pool", [1, pytest.param(4, marks=pytest.mark.quick)])
def test_more_nested_stacks_than_threads(engine, pool):
    # With one thread, Heat's other pool cannot read the outputs of a nested stack in a nested stack.
    template = all_at_once(6) if pool > 1 else t.hot(parameters={"count": 2}, group=t.group("leaf.yaml"))
    files = nested(3) if pool > 1 else t.files(leaf=t.hot(slow=t.delay(1)))
    heat = engine(executor_thread_pool_size=pool, max_resources_per_stack=-1)
    stack = finish(heat.sandbox().start(template, files=files))
    assert most_at_once(heat, "slow") <= pool
    stack.update().delete()
    assert not heat.swallowed_errors()


@pytest.mark.fixes("it hangs")
def test_nested_stacks_at_a_hook_hold_up_no_other_project_and_can_be_deleted(engine):
    heat = engine(executor_thread_pool_size=4)
    environment = s.restricting("member*", hooks="pre-create")
    paused = heat.sandbox().start(all_at_once(6), files=nested(0), environment=environment)
    s.eventually(lambda: sum("paused until" in each for each in s.events(paused)) >= 4)
    finish(heat.sandbox("stranger").start(all_at_once(2), files=nested(0)))
    paused.sandbox.heat("DELETE", paused.path)
    s.end_in("DELETE_COMPLETE", paused, 120)


@pytest.mark.slow
def test_a_group_of_200_three_levels_deep_with_the_default_pool(engine):
    heat = engine()
    large = heat.sandbox().start(
        t.hot(parameters={"count": 200}, group=t.group("member.yaml")), files=nested(70), timeout_mins=30
    )
    count = "SELECT count(*) FROM resource WHERE name = 'slow' AND action = 'CREATE'"
    s.eventually(lambda: s.in_database(heat, count)[0][0] >= 60)
    heat.sandbox("stranger").create(t.hot(value=VALUE))
    assert large.show()["stack_status"] == "CREATE_IN_PROGRESS"
    assert large.sandbox.wait_for(lambda: large.show()["stack_status"] != "CREATE_IN_PROGRESS", 1500)
    large.expect("CREATE_COMPLETE")
    assert s.in_database(heat, count)[0][0] == 200 and most_at_once(heat, "slow") <= 64
