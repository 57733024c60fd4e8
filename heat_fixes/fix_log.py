# SPDX-License-Identifier: Apache-2.0
"""Log what a fix has changed, and keep an error in a fix from failing a stack."""

from __future__ import annotations

import collections
import contextlib
import logging
import re
import threading
from typing import Any, Callable, Iterator

from oslo_log import log

from heat_fixes import cloud_errors

# A resource, a stack, a stack's row, or the context of a request that has no stack yet.
Subject = Any

LOG = log.getLogger("heat_fixes")
SECURITY_FIXES: set[str] = set()  # filled as the fixes are found
# Each gets a resource, a fix's name and what that did to it. The loader adds the one that makes an event.
OBSERVERS: list[Callable[[Any, str, str], None]] = []
# Since the process began, by the name of the fix.
INTERVENTIONS: collections.Counter[str] = collections.Counter()
ERRORS: collections.Counter[str] = collections.Counter()
_COUNTING = threading.Lock()
UUID = re.compile("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class MessageWithheld(Exception):
    """Is logged in place of an error, whose message may quote a hidden parameter."""


class CheckFailed(Exception):
    """A security fix could not tell whether a request is safe."""


class FixLog:
    """The log of the fix that has this name."""

    def __init__(self, fix: str) -> None:
        self.fix = fix

    def changed(self, subject: Subject, outcome: str) -> None:
        """Say what the fix did, in words that go on from "This resource". A resource also gets them as an event.

        Name properties, never their values: hidden parameters are resolved by now.
        """
        if self.noted(subject, outcome) and hasattr(subject, "stack"):
            for observer in OBSERVERS:
                with self.guard(subject, "going on without an event"):
                    observer(subject, self.fix, outcome)

    def noted(self, subject: Subject, step: str) -> bool:
        """Log a step that is worth no event, such as one that only saves time. Return whether the line is new."""
        is_new = self._say(logging.INFO, subject, step)
        with _COUNTING:
            INTERVENTIONS[self.fix] += is_new
        return is_new

    def declined(self, subject: Subject, reason: str) -> None:
        """Say why the fix left to stock Heat a case that it normally handles."""
        self._say(logging.INFO, subject, f"as on stock Heat, because {reason}")

    def postponed(self, subject: Subject, step: str, error: Exception) -> None:
        """Say what the fix could not undo, on the way to a failure that Heat reports."""
        self._say(logging.WARNING, subject, f"leaves it to the next update to {step}, after {type(error).__name__}")

    def _say(self, level: int, subject: Subject, text: str) -> bool:
        """Return whether the line is new. Heat goes through some methods several times with the same object."""
        line = one_line(f"{self.fix}: {_describe(subject)}: {text}")
        said = subject.__dict__.setdefault("heat_fixes_said", set())
        if line in said:
            return False
        said.add(line)
        LOG.log(level, "%s", line)
        return True

    @contextlib.contextmanager
    def guard(self, subject: Subject, fallback: str = "going on as stock Heat") -> Iterator[None]:
        """Log an error in the fix's own reasoning, and go on, or for a security fix, raise CheckFailed.

        An error of the cloud is raised as it is. Keep writes, and calls to super(), outside.
        """
        try:
            yield
        except Exception as error:
            fails_closed = self.fix in SECURITY_FIXES
            if cloud_errors.is_from_the_cloud(error) and not fails_closed:
                raise
            outcome = "refusing the request" if fails_closed else fallback
            cause = type(error).__name__
            withheld = MessageWithheld(cause).with_traceback(error.__traceback__)
            where = one_line(_describe(subject))
            LOG.error("%s: %s: %s after %s", self.fix, where, outcome, cause, exc_info=withheld)
            with _COUNTING:
                ERRORS[self.fix] += 1
            if fails_closed:
                raise CheckFailed(f"{self.fix} could not check this request. The engine's log says why.") from None


def _describe(subject: Subject) -> str:
    if hasattr(subject, "stack"):
        # Some physical IDs are made of properties, as a key pair's is of its name.
        ids = " ".join(UUID.findall(str(subject.resource_id)))
        place = _describe_stack(subject.stack, subject.root_stack_id)
        return f"{place}, resource {subject.name}" + (f" [{ids}]" if ids else "")
    if not hasattr(subject, "name"):
        return f"project {subject.project_id}, request {subject.request_id}"
    return _describe_stack(subject, None)


def _describe_stack(stack: Subject, top_id: str | None) -> str:
    is_row = not hasattr(stack, "tenant_id")
    project = getattr(stack, "tenant" if is_row else "tenant_id", None)
    if not getattr(stack, "owner_id", None):
        return f"project {project}, top stack {stack.name} [{stack.id}]"
    if not top_id:
        with contextlib.suppress(Exception):  # the line may be about a failure of the database
            top_id = stack.get_root_id(stack.obj_context, stack.id) if is_row else stack.root_stack_id()
    return f"project {project}, top stack [{top_id}], stack {stack.name} [{stack.id}]"


def one_line(text: str) -> str:
    """A resource's name is its user's text, and could forge a line of its own."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
