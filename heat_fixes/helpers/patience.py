# SPDX-License-Identifier: Apache-2.0
"""Ask the cloud again after a passing error, so that one 503 decides nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

import tenacity

if TYPE_CHECKING:
    from heat_fixes.heat_classes import ClientPlugin, Resource

ATTEMPTS, PAUSE_SECONDS = 3, 1


class NoAnswer(Exception):
    """The state of the cloud is unknown, so the caller must destroy nothing."""


def ask(plugin: ClientPlugin, question: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Return the answer to a call that is safe to repeat, or None if its client plugin says "not found"."""

    @tenacity.retry(stop=tenacity.stop_after_attempt(ATTEMPTS), wait=tenacity.wait_fixed(PAUSE_SECONDS))
    def attempt() -> Any:
        with plugin.ignore_not_found:
            return question(*args, **kwargs)

    try:
        return attempt()
    except tenacity.RetryError as error:
        raise NoAnswer from error


def ask_neutron(resource: Resource, method: str, *args: Any, **kwargs: Any) -> Any:
    question = getattr(resource.client("neutron"), method)
    return ask(resource.client_plugin("neutron"), question, *args, **kwargs)
