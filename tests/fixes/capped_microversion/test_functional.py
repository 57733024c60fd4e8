# SPDX-License-Identifier: Apache-2.0
"""capped_microversion."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s


@pytest.mark.backport
def test_a_server_shows_the_fields_that_it_does_on_stock_heat(stock, sandbox):
    template = {**t.hot(server=s.bare_server()), "outputs": {"shown": {"value": {"get_attr": ["server", "show"]}}}}
    stack = sandbox.create(template)
    assert stack.outputs()["shown"].keys() == s.through(stock, stack).outputs()["shown"].keys()
