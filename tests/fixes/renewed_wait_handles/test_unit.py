# SPDX-License-Identifier: Apache-2.0
"""The call that the convergence engine makes."""

import pytest


def test_it_asks_for_a_replacement(carry):
    from heat.engine import resource

    from heat_fixes import stand_ins

    carry("renewed_wait_handles")
    handle = stand_ins.resource("OS::Heat::UpdateWaitConditionHandle")
    handle._break_if_required = lambda *_: ()
    with pytest.raises(resource.UpdateReplace):
        list(handle.update(handle.t, handle.t, new_template_id=1, new_requires=set()))
