# SPDX-License-Identifier: Apache-2.0
"""What is stored of a long reason."""

import pytest

from heat_fixes.probes import templates as t


@pytest.mark.parametrize(
    "reason, stored", [("x" * 65535, "x" * 65535), ("é" * 40000, "é" * 32767)], ids=["fits", "cut"]
)
def test_it_is_cut_by_bytes_between_two_characters(bench, carry, reason, stored):
    from heat_fixes.heatlib import compat

    carry("bounded_reasons")
    stack = bench.create(t.hot(nothing=t.resource("OS::Heat::None")), convergence=False)
    api, context, resource_id = compat.db_api, bench.context, stack["nothing"].id
    for write, row_id, read, *rest in [
        (api.resource_update, resource_id, api.resource_get, None),
        (api.resource_update_and_save, resource_id, api.resource_get),
        (api.stack_update, stack.id, api.stack_get),
    ]:
        write(context, row_id, {"status_reason": reason}, *rest)
        assert read(context, row_id).status_reason == stored
    api.persist_state_and_release_lock(context, stack.id, "engine", {"status_reason": "y" * 70000})
    assert api.stack_get(context, stack.id).status_reason == "y" * 65535
