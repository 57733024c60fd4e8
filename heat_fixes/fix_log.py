# SPDX-License-Identifier: Apache-2.0
"""How a fix says what it changed, and how it survives its own errors."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Iterator, Union

from oslo_log import log

from heat_fixes import discovery
from heat_fixes.fix import Fix

if TYPE_CHECKING:
    from heat_fixes.heat_classes import RequestContext, Resource, Stack

    Subject = Union[Resource, Stack, RequestContext]  # the last, where a request has no stack yet

LOG = log.getLogger("heat_fixes")


class MessageWithheld(Exception):
    """Stands in the log for an error, whose message may quote a hidden parameter."""


class CheckFailed(Exception):
    """A security fix could not tell whether a request is safe."""


class FixLog:
    """The log of the fix that has this name."""

    def __init__(self, fix: str) -> None:
        self.fix = fix

    def changed(self, subject: Subject, outcome: str) -> None:
        """Say what the fix did. Name properties, never their values: hidden parameters are resolved by now."""
        LOG.info("%s: %s: %s", self.fix, _describe(subject), outcome)

    def declined(self, subject: Subject, reason: str) -> None:
        """Say why the fix left to stock Heat a case that it normally handles."""
        LOG.info("%s: %s: as on stock Heat, because %s", self.fix, _describe(subject), reason)

    def unsure(self, subject: Subject, outcome: str) -> None:
        """Say what the fix did because the cloud would not answer."""
        LOG.warning("%s: %s: %s, because the cloud did not answer", self.fix, _describe(subject), outcome)

    @contextlib.contextmanager
    def guard(self, subject: Subject, fallback: str = "going on as stock Heat") -> Iterator[None]:
        """Log an error in the fix's own reasoning, and go on, or for a security fix, raise CheckFailed.

        Keep calls to super() outside.
        """
        try:
            yield
        except Exception as error:
            fix = discovery.installed().get(self.fix)
            fails_closed = isinstance(fix, Fix) and fix.security
            outcome = "refusing the request" if fails_closed else fallback
            cause = type(error).__name__
            withheld = MessageWithheld(cause).with_traceback(error.__traceback__)
            LOG.error("%s: %s: %s after %s", self.fix, _describe(subject), outcome, cause, exc_info=withheld)
            if fails_closed:
                raise CheckFailed(f"{self.fix} could not check this request. The engine's log says why.") from None


def _describe(subject: Subject) -> str:
    if hasattr(subject, "stack"):
        return f"{_describe(subject.stack)}, resource {subject.name}"
    if not hasattr(subject, "name"):
        return f"request {subject.request_id}"
    return f"stack {subject.name} [{subject.id}]"
