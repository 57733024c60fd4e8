# SPDX-License-Identifier: Apache-2.0
"""Which of Keystone's answers mean that a trust is dead."""

from unittest import mock

import pytest
from keystoneauth1 import exceptions as keystone


def test_each_refusal_leads_to_a_new_trust_and_an_outage_does_not(carry):
    from heat_fixes.fixes.engine import departed_creator

    assert not carry("departed_creator").needed()
    assert departed_creator._check_raises(keystone.ServiceUnavailable)


@pytest.mark.parametrize("answer, is_forgotten", [(keystone.NotFound, True), (keystone.ServiceUnavailable, False)])
def test_only_a_dead_trust_is_forgotten(carry, answer, is_forgotten):
    from heat.engine import stack as stacks

    carry("departed_creator")
    stack = mock.Mock()
    stack.stored_context.side_effect = answer
    with mock.patch("heat.objects.user_creds.UserCreds.delete") as forget:
        try:
            stacks.Stack._delete_user_cred(stack, raise_keystone_exception=True)
        except answer:
            assert not is_forgotten
    assert forget.called is is_forgotten
