"""Ask the cloud again after a passing error, so that one 503 decides nothing."""

from __future__ import annotations

from typing import Any, Callable

import tenacity

ATTEMPTS, PAUSE_SECONDS = 3, 1


class NoAnswer(Exception):
    """The state of the cloud is unknown, so the caller must destroy nothing."""


def ask(plugin: Any, question: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Return the answer to a call that is safe to repeat, or None if its client plugin says "not found"."""

    @tenacity.retry(stop=tenacity.stop_after_attempt(ATTEMPTS), wait=tenacity.wait_fixed(PAUSE_SECONDS))
    def attempt() -> Any:
        with plugin.ignore_not_found:
            return question(*args, **kwargs)

    try:
        return attempt()
    except tenacity.RetryError as error:
        raise NoAnswer from error


def ask_neutron(resource: Any, method: str, *args: Any, **kwargs: Any) -> Any:
    return ask(resource.client_plugin("neutron"), getattr(resource.client("neutron"), method), *args, **kwargs)
