# SPDX-License-Identifier: Apache-2.0
"""Whose credentials a stack acts with."""

from unittest import mock

import pytest


@pytest.mark.parametrize("own, used", [(None, "the top's"), ("its own", "its own")])
def test_the_tops_only_if_it_has_none(carry, own, used):
    from heat.engine import stack as stacks

    carry("nested_credentials")
    with mock.patch("heat.objects.stack.Stack.get_by_id", return_value=mock.Mock(user_creds_id="the top's")):
        with mock.patch("heat.objects.user_creds.UserCreds.get_by_id", side_effect=LookupError) as load:
            with pytest.raises(LookupError):
                stacks.Stack.stored_context(mock.Mock(user_creds_id=own))
    assert load.call_args.args[1] == used
