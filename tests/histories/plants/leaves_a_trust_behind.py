# SPDX-License-Identifier: Apache-2.0
"""Leave a deleted stack's trust in Keystone."""

from heat_fixes import Fix


def delete_trust(original, keystone, trust_id):
    return None


FIX = Fix(
    __doc__, wrappers={"heat.engine.clients.os.keystone.heat_keystoneclient:KsClientWrapper.delete_trust": delete_trust}
)
