# SPDX-License-Identifier: Apache-2.0
"""Take a 503 to the deletion of a rule for its success."""

import contextlib

from neutronclient.common import exceptions

from heat_fixes import Fix


def delete_rule(original, client, security_group_rule):
    with contextlib.suppress(exceptions.ServiceUnavailable):
        original(client, security_group_rule)


FIX = Fix(__doc__, wrappers={"neutronclient.v2_0.client:Client.delete_security_group_rule": delete_rule})
