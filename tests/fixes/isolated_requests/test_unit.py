# SPDX-License-Identifier: Apache-2.0
"""What the threads of an engine no longer share."""

import importlib.metadata
import threading
from unittest import mock

import pytest


def test_a_second_thread_waits_until_the_first_has_parsed(carry):
    from heat.engine.hot import functions

    carry("isolated_requests")
    function, steps = functions.Yaql(None, "yaql", {"expression": "1"}), []
    second = threading.Thread(target=function._parse, args=["second"])

    def parse(expression):
        if expression == "first":
            second.start()
            second.join(0.2)
        steps.append(expression)

    with mock.patch.object(functions.Yaql, "get_yaql_parser", return_value=parse):
        function._parse("first")
        second.join()
    assert steps == ["first", "second"]


def test_it_is_needed_from_the_release_that_dropped_eventlet(carry):
    release = int(importlib.metadata.version("openstack-heat").partition(".")[0])
    assert carry("isolated_requests").needed() is (release >= 25)


def test_a_refusal_has_its_own_reason_although_another_came_in_between(carry):
    from heat.engine import constraints

    class Missing(constraints.BaseCustomConstraint):
        def validate(self, value, context):
            self._error_message = f"no {value}"
            if value == "mine":
                with pytest.raises(ValueError):
                    shared.validate("theirs")
            return False

    carry("isolated_requests")
    shared = constraints.CustomConstraint("missing", environment=mock.Mock(get_constraint=lambda name: Missing))
    with pytest.raises(ValueError, match="no mine"):
        shared.validate("mine")
