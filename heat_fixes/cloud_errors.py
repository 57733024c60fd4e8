# SPDX-License-Identifier: Apache-2.0
"""Tell an error of the cloud from a mistake in a fix, and an outage from a refusal."""

from __future__ import annotations

from typing import Iterator

from keystoneauth1 import exceptions as keystone_errors

# The packages whose exceptions carry a service's answer, or the lack of one.
CLIENTS = (
    "cinderclient",
    "glanceclient",
    "keystoneauth1",
    "neutronclient",
    "novaclient",
    "octaviaclient",
    "openstack",
    "osc_lib",
)
TOO_MANY_REQUESTS, FIRST_SERVER_ERROR = 429, 500


def is_from_the_cloud(error: BaseException) -> bool:
    return _is_from_a_client(error) or is_outage(error)


def is_outage(error: BaseException) -> bool:
    """Return whether a service failed to answer, so that the same call may succeed later, or may have succeeded.

    Heat turns an error in the lookup of a property into a ValueError, so the causes count too.
    """
    for cause in _with_causes(error):
        if isinstance(cause, keystone_errors.ConnectionError):
            return True
        status = _status(cause) if _is_from_a_client(cause) else 0
        if status >= FIRST_SERVER_ERROR or status == TOO_MANY_REQUESTS:
            return True
    return False


def raise_if_outage(error: BaseException) -> None:
    """Call this before an error is taken for an answer."""
    if is_outage(error):
        raise error


def _is_from_a_client(error: BaseException) -> bool:
    return type(error).__module__.partition(".")[0] in CLIENTS


def _status(error: BaseException) -> int:
    """Each client has its own name for the HTTP status."""
    values = [getattr(error, name, None) for name in ("status_code", "http_status", "code")]
    return next((value for value in values if isinstance(value, int)), 0)


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
