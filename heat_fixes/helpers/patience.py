# SPDX-License-Identifier: Apache-2.0
"""Ask the cloud again after a passing error, so that one 503 fails nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

import tenacity

from heat_fixes import cloud_errors

if TYPE_CHECKING:
    from heat_fixes.heat_classes import ClientPlugin, Resource

ATTEMPTS, PAUSE_SECONDS = 3, 1


def insist(question: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Return the answer to a call that is safe to repeat. Raise a refusal at once, and an outage after three tries."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(cloud_errors.is_outage),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_fixed(PAUSE_SECONDS),
        reraise=True,
    )
    return retrying(lambda: question(*args, **kwargs))


def ask(plugin: ClientPlugin, question: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Do as `insist`, but return None for "not found"."""
    with plugin.ignore_not_found:
        return insist(question, *args, **kwargs)


def ask_neutron(resource: Resource, method: str, *args: Any, **kwargs: Any) -> Any:
    question = getattr(resource.client("neutron"), method)
    return ask(resource.client_plugin("neutron"), question, *args, **kwargs)
