# SPDX-License-Identifier: Apache-2.0
"""The threads and the places of the workers that wait for nested stacks."""

import functools
import threading

import pytest


@pytest.fixture
def waiters(registry):
    from heat_fixes.fixes.engine.nested_waits import waiters

    return waiters


def test_a_full_queue_holds_up_no_other_and_its_threads_end(waiters):
    pool, may_end, other_has_run, ran = waiters.Waiters(), threading.Event(), threading.Event(), []

    def job(number):
        may_end.wait()
        ran.append((number, threading.get_ident(), waiters.is_one()))

    for number in range(20):
        pool.submit("full", functools.partial(job, number), limit=3)
    pool.submit("other", other_has_run.set, limit=3)
    assert other_has_run.wait(60) and not ran
    may_end.set()
    pool.join()
    numbers, threads, are_waiters = zip(*ran)
    assert sorted(numbers) == list(range(20)) and len(set(threads)) <= 3 and all(are_waiters)


def test_a_job_that_raises_costs_its_queue_no_thread(waiters):
    pool, ran = waiters.Waiters(), []
    pool.submit("queue", lambda: 1 / 0, limit=1)
    pool.submit("queue", lambda: ran.append(True), limit=1)
    pool.join()
    assert ran


@pytest.mark.parametrize(
    "type_name, waits", [("OS::Heat::ResourceGroup", True), ("OS::Heat::Stack", True), ("OS::Heat::Value", False)]
)
def test_which_resources_leave_the_pool(registry, type_name, waits):
    from heat_fixes import stand_ins
    from heat_fixes.fixes.engine import nested_waits

    assert bool(nested_waits.queue_of(stand_ins.resource(type_name))) is waits
