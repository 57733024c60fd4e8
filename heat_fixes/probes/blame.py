# SPDX-License-Identifier: Apache-2.0
"""Tell a fix that does not hold from a cloud that cannot run its probe.

Heat passes on another service's error only as text, in a stack's reason. So that is read for the names of errors.
"""

from __future__ import annotations

import builtins
import re

from heat_fixes.probes.sandbox import CloudRefused

CAUSES = {
    "a quota is full": r"OverQuota|OverLimit|Quota exceeded|RequestLimitExceeded|maximum stacks|Maximum resources per",
    "Nova has no room for a server": r"No valid host",
    "a service failed": (
        r"InternalServerError|ServiceUnavailable|Service Unavailable|BadGateway|GatewayTimeout|\(HTTP 5\d\d\)"
        r"|ConnectFailure|ConnectionFailed|ConnectTimeout|MessagingTimeout|DBConnectionError"
    ),
}
LACKING = re.compile(r"Required extension \S+ in \w+ service is not available|Service endpoint not in service catalog")


def on_the_cloud(failure: Exception) -> str | None:
    """Return what is wrong with the cloud, if a failure says so."""
    for cause, pattern in CAUSES.items():
        if re.search(pattern, str(failure)):
            return cause
    # Several of the bugs show as a 500 from Heat, with one of Python's own errors.
    if isinstance(failure, CloudRefused) and failure.status >= 500 and not _is_a_crash(failure.error_type):
        return f"a service answered {failure.status}"
    return None


def _is_a_crash(error_type: str | None) -> bool:
    error = getattr(builtins, error_type or "", None)
    return isinstance(error, type) and not issubclass(error, OSError)
