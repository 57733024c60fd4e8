# SPDX-License-Identifier: Apache-2.0
"""isolated_requests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from heat_fixes.probes import Stack, templates as t


@pytest.mark.fixes("list(pool.map(Stack.outputs, stacks))")
@pytest.mark.regression("1.1.0")
def test_concurrent_requests_get_the_values_of_their_own_expressions(sandbox):
    def outputs(number):
        expression = "[" + ", ".join([f"'stack {number}'"] * 50) + "].distinct()"
        return {"words": {"value": [{"yaql": {"expression": expression}}] * 20}}

    stacks = [sandbox.create({**t.hot(), "outputs": outputs(number)}) for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        for _ in range(10):
            assert list(pool.map(Stack.outputs, stacks)) == [{"words": [[f"stack {n}"]] * 20} for n in range(6)]
