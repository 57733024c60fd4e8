# SPDX-License-Identifier: Apache-2.0
"""Have the services of the embedded cloud answer 503 to chosen calls."""

import contextlib
import json
import secrets
import time


class Fault:
    """A rule that is in force, or has been."""

    def __init__(self, path, nth):
        self.path, self.nth = path, nth
        self._noticed = None

    @property
    def calls(self):
        """Each call that matched, whether or not it was hit."""
        return self.path.with_suffix(".calls").read_text().splitlines()

    @property
    def first_hit(self):
        return next(iter(self.calls[self.nth - 1 :]), None)

    @property
    def age(self):
        """The seconds since this was first asked after a hit."""
        if self._noticed is None and self.first_hit:
            self._noticed = time.monotonic()
        return time.monotonic() - self._noticed if self._noticed else 0

    @property
    def is_holding(self):
        return self.path.with_suffix(".held").exists()


@contextlib.contextmanager
def failing(cloud, pattern, nth=1, times=None, after=False, hold=False, spreads=False, sandbox=None):
    """Fail the calls that match a pattern for "SERVICE METHOD PATH?QUERY", from the nth on.

    :param times: How many fail. Without it, all do.
    :param after: The call takes effect first, so only its reply is lost.
    :param hold: The answer waits until the rule ends, which leaves time to kill the caller.
    :param spreads: From then on, each call to that service fails.
    :param sandbox: Only the calls count that Heat makes for this sandbox.
    """
    token = sandbox.connection.session.get_token() if sandbox else None
    draft = cloud.directory / "faults" / secrets.token_hex(8)
    draft.parent.mkdir(exist_ok=True)
    draft.with_suffix(".calls").touch()
    rule = {"pattern": pattern, "nth": nth, "times": times, "token": token}
    draft.write_text(json.dumps({**rule, "after": after, "hold": hold, "spreads": spreads}))
    path = draft.rename(draft.with_suffix(".json"))  # a service must never read half of it
    try:
        yield Fault(path, nth)
    finally:
        path.unlink()
