# SPDX-License-Identifier: Apache-2.0
"""Retry a call to the cloud after an outage, so that one 503 fails nothing."""

from __future__ import annotations

from typing import Any, Callable

import tenacity

from heat_fixes import cloud_errors
from heat_fixes.heatlib.classes import ClientPlugin, Resource

ATTEMPTS, PAUSE_SECONDS = 3, 1


def call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Make a call that is safe to repeat. Raise a refusal at once, and an outage after three tries."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(cloud_errors.is_outage),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_fixed(PAUSE_SECONDS),
        reraise=True,
    )
    return retrying(lambda: function(*args, **kwargs))


def find(plugin: ClientPlugin, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Do as `call`, but return None for "not found"."""
    with plugin.ignore_not_found:
        return call(function, *args, **kwargs)


def neutron(resource: Resource, method: str, *args: Any, **kwargs: Any) -> Any:
    """Do as `find`, with a method of the Neutron client."""
    function = getattr(resource.client("neutron"), method)
    return find(resource.client_plugin("neutron"), function, *args, **kwargs)


def neutron_methods(*names: str) -> list[str]:
    """Return the paths of some methods of the Neutron client, for `requires`."""
    return [f"heat.engine.clients.os.neutron:nc.Client.{name}" for name in names]
