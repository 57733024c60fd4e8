# SPDX-License-Identifier: Apache-2.0
"""Find the key pairs that have no public key."""

from heat_fixes import Case
from heat_fixes.heatlib.stored_stacks import StoredResource, findings_where

KEYLESS = Case(
    "differs",
    "This key pair has no public_key. Stock Heat refuses to update its stack if it speaks Nova's microversion 2.92.",
    depends=True,
    before_removal="Set max_nova_api_microversion to 2.91 on every engine. A public_key would replace the key pair.",
)


def _is_keyless(key: StoredResource) -> bool:
    # A key pair's ID is its name, which spares most resources the search for their type.
    return key.row.physical_id == key.properties.get("name", "") and not key.properties.get("public_key")


FINDINGS = findings_where(KEYLESS, _is_keyless, "OS::Nova::KeyPair")
