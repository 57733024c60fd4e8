# SPDX-License-Identifier: Apache-2.0
"""settled_interfaces. The embedded Nova shows the addresses of a server called "settling" late."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.backport


@pytest.mark.fixes("len(stack.update(template(count))")
def test_the_attribute_is_up_to_date_after_each_update(sandbox, networks):
    def template(count):
        entries = [{"port": t.ref(name)} for name in ("first", "second")[:count]]
        port = t.neutron("Port", network=networks["network"])
        outputs = {"addresses": {"value": {"get_attr": ["settling", "networks", networks["network"]]}}}
        return {**t.hot(settling=s.server(networks=entries), first=port, second=port), "outputs": outputs}

    stack = sandbox.create(template(1))
    for count in (2, 1):
        assert len(stack.update(template(count)).outputs()["addresses"]) == count
