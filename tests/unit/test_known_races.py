# SPDX-License-Identifier: Apache-2.0
"""Races of Heat's that a history has shown, but cannot bring about at will. Each is played step by step."""

from unittest import mock

import pytest

from heat_fixes.probes import templates as t


class StartedTwice(Exception):
    pass


@pytest.mark.xfail(strict=True, raises=StartedTwice)
def test_a_resource_that_reports_twice_in_a_traversal_starts_the_next_one_once(bench):
    """Seed 32 with fast_start: a rollback checks a network as a leaf, and again for the worker that it overtook.

    The REPLACE_ALWAYS port on it is then replaced twice, and its server is updated to the first replacement only.
    """
    from heat.engine import check_resource, stack as stacks, sync_point

    stack = bench.create(t.hot(net=t.neutron("Net"), port=t.neutron("Port", network=t.ref("net"))))
    net, port_id, workers = stacks.ConvergenceNode(stack["net"].id, True), stack["port"].id, mock.Mock()
    sync_point.create(bench.context, port_id, "rollback", True, stack.id)

    def report():
        check_resource.propagate_check_resource(bench.context, workers, port_id, "rollback", {net}, net, {}, True, None)

    report()
    assert workers.check_resource.call_count == 1
    report()
    if workers.check_resource.call_count > 1:
        raise StartedTwice
