# SPDX-License-Identifier: Apache-2.0
"""A group is claimed for scaling only if its metadata is as it was read."""

import pytest

from heat_fixes.probes import templates as t


def test_the_second_of_two_signals_is_ignored(bench):
    from heat.engine import resource, stack as stacks

    group = t.resource("OS::Heat::AutoScalingGroup", resource={"type": "OS::Heat::None"}, min_size=0, max_size=1)
    stored = bench.create(t.hot(group=group))
    copies = [stacks.Stack.load(bench.context, stored.id, force_reload=True) for _ in range(2)]
    for each in copies:
        each["group"]._rsrc_metadata = {}
    copies[0]["group"]._check_scaling_allowed(0)
    with pytest.raises(resource.NoActionRequired):
        copies[1]["group"]._check_scaling_allowed(0)
