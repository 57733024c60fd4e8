# SPDX-License-Identifier: Apache-2.0
"""One thread at a time uses the parser."""

import importlib.metadata
import threading
from unittest import mock


def test_a_second_thread_waits_until_the_first_has_parsed(carry):
    from heat.engine.hot import functions

    carry("locked_yaql_parser")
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
    assert carry("locked_yaql_parser").needed() is (release >= 25)
