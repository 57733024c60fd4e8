"""How a fix says what it changed, and how it survives its own errors."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from oslo_log import log

LOG = log.getLogger("heat_fixes")


class MessageWithheld(Exception):
    """Stands in the log for an error, whose message may quote a hidden parameter."""


class FixLog:
    """Each method's subject is a Heat resource or a stack."""

    def __init__(self, fix: str) -> None:
        self.fix = fix

    def changed(self, subject: Any, outcome: str) -> None:
        """Say what the fix did. Name properties, never their values: hidden parameters are resolved by now."""
        LOG.info("%s: %s: %s", self.fix, _describe(subject), outcome)

    def declined(self, subject: Any, reason: str) -> None:
        """Say why the fix left to stock Heat a case that it normally handles."""
        LOG.info("%s: %s: as on stock Heat, because %s", self.fix, _describe(subject), reason)

    def unsure(self, subject: Any, outcome: str) -> None:
        """Say what the fix did because the cloud would not answer."""
        LOG.warning("%s: %s: %s, because the cloud did not answer", self.fix, _describe(subject), outcome)

    @contextlib.contextmanager
    def guard(self, subject: Any, fallback: str = "going on as stock Heat") -> Iterator[None]:
        """Log an error in the fix's own reasoning, and go on. Keep calls to super() outside."""
        try:
            yield
        except Exception as error:
            cause = type(error).__name__
            withheld = MessageWithheld(cause).with_traceback(error.__traceback__)
            LOG.error("%s: %s: %s after %s", self.fix, _describe(subject), fallback, cause, exc_info=withheld)


def _describe(subject: Any) -> str:
    if hasattr(subject, "stack"):
        return f"{_describe(subject.stack)}, resource {subject.name}"
    return f"stack {subject.name} [{subject.id}]"
