# SPDX-License-Identifier: Apache-2.0
"""Find the servers whose user_data has the default format."""

from heat_fixes import Case
from heat_fixes.heatlib.stored_stacks import StoredResource, findings_where

SKIPPED = Case(
    "differs",
    "Stock Heat sends this server's user_data with a runner that may not start. With heat-fixes, the script runs"
    " when the server is replaced, and in each new member. Check that it still should.",
    before_removal="Upgrade Heat to 23 or later, or set user_data_format: RAW, which replaces the server."
    " Otherwise new servers skip the script.",
)


def _has_a_script(server: StoredResource) -> bool:
    script = server.properties.get("user_data") or server.properties.get("UserData")
    return bool(script) and server.properties.get("user_data_format") in (None, "HEAT_CFNTOOLS")


FINDINGS = findings_where(SKIPPED, _has_a_script, "OS::Nova::Server", "AWS::EC2::Instance")
