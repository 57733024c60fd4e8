# SPDX-License-Identifier: Apache-2.0
"""bounded_reasons, on MariaDB."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = [pytest.mark.backport, pytest.mark.fleet]


@pytest.mark.fixes("s.eventually(")
def test_a_resource_with_a_long_error_can_be_deleted(sandbox):
    text = t.resource("OS::Heat::Value", value="é" * 40000)
    number = t.resource("OS::Heat::Value", type="number", value={"get_attr": ["text", "value"]})
    stack = sandbox.start(t.hot(text=text, number=number))
    s.eventually(lambda: stack.show()["stack_status"] == "CREATE_FAILED")
    assert stack.resources()["number"]["resource_status_reason"].endswith("éé")
