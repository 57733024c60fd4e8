# SPDX-License-Identifier: Apache-2.0
"""A bug of Heat's that no fix mends: it accepts an update just after a stack has failed, and then drops it."""

import pytest

from heat_fixes.probes import templates as t
from tests import commands
from tests.cloud.heat import watched_plugin_dirs
from tests.functional import support as s

SLOW_PURGE = commands.REPOSITORY / "tests/cloud/slow_purge"


class UpdateLost(Exception):
    pass


def template(fails):
    return t.hot(resource=t.resource("OS::Heat::TestResource", fail=fails))


@pytest.mark.convergence
@pytest.mark.xfail(strict=True, raises=UpdateLost, reason="Heat drops an update while it purges the failed stack")
@pytest.mark.parametrize("has_the_package", [False, True])
def test_an_update_right_after_a_failure_is_carried_out(own_heat, has_the_package):
    plugin_dirs = f"{SLOW_PURGE},{watched_plugin_dirs()}" if has_the_package else str(SLOW_PURGE)
    heat, sandbox = own_heat({"DEFAULT": {"plugin_dirs": plugin_dirs}})
    stack = sandbox.start(template(fails=True)).expect("CREATE_FAILED")

    def is_lost():
        return "aborting stack UPDATE" in heat.log()

    stack.start_update(template(fails=False))
    s.eventually(lambda: is_lost() or stack.show()["stack_status"] == "UPDATE_COMPLETE")
    if is_lost():
        stack.expect("CREATE_FAILED")
        raise UpdateLost
