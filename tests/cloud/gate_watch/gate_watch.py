# SPDX-License-Identifier: Apache-2.0
"""A plugin that logs an error for each destructive request which the package sends without passing its gate, and
for each write by a fix that declares that it makes none.

The fixtures fail the test whose stack such a line names.
"""

import itertools
import json
import re
import sys
import traceback

from keystoneauth1 import session
from oslo_log import log

from heat_fixes import Effect
from heat_fixes.patching import discovery

GATE = "heat_fixes.heatlib.gate"
# These only pass a call on.
PLUMBING = re.compile(
    r"(\w+client|keystoneauth1|openstack|osc_lib|tenacity|debtcollector|contextlib|oslo_utils)\b"
    r"|heat\.engine\.clients|heat_fixes\.heatlib\.retry|heat_fixes\.patching"
)
HEATS_OWN = ("_delete_internal_port", "_delete_internal_ports", "_floating_ip_disassociate", "detach_ports")
BODY = re.compile(r'"fixed_ips"|"device_id"|"port_id": null|"forceDelete"|"os-detach"|"routes"')


def is_destructive(method, url, body):
    if method == "DELETE" or "/remove_" in url:
        return True
    is_a_change = (method == "PUT" and "/add_" not in url) or url.endswith("/action")
    return is_a_change and bool(BODY.search(body if isinstance(body, str) else json.dumps(body, default=str)))


def culprit(frames):
    """Return the module of the package that has asked for a request, given the callers from the nearest."""
    callers = [(frame.f_globals["__name__"], frame.f_code.co_name) for frame in frames]
    callers = [(module, function) for module, function in callers if not PLUMBING.match(module)]
    if GATE in [module for module, _ in callers]:
        return None
    # A mixin that overrides one of Heat's methods only passes the call on. What counts is who called that.
    outermost = max((place for place, (_, function) in enumerate(callers) if function in HEATS_OWN), default=-1)
    modules = [callers[0][0], callers[outermost + 1][0]]
    return next((module for module in modules if module.startswith("heat_fixes.")), None)


def silent_writer(frames):
    """Return the fix that has asked for a write, if its declared effect has none."""
    modules = [frame.f_globals["__name__"] for frame in frames]
    callers = [module for module in modules if not PLUMBING.match(module)]
    ours = itertools.takewhile(lambda module: module.startswith("heat_fixes."), callers)
    names = [module.split(".")[3] for module in ours if module.startswith("heat_fixes.fixes.")]
    writes = not names or discovery.load(names[0]).effect in (Effect.WRITES, Effect.TAKES_OUT)
    return None if writes else names[0]


def report(frames, text):
    stacks = [each.f_locals["stack"] for each in frames if "stack" in each.f_locals]
    log.getLogger("heat_fixes").error("%s, in %s", text, sorted({getattr(each, "name", "") for each in stacks}))


def watched(self, url, method, *args, original=session.Session.request, **kwargs):
    if method not in ("GET", "HEAD") and not url.endswith("/auth/tokens"):
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(1))]
        if is_destructive(method, url, kwargs.get("json") or kwargs.get("data")) and culprit(frames):
            report(frames, f"{culprit(frames)} sent {method} {url} past the gate")
        elif silent_writer(frames):
            report(frames, f"{silent_writer(frames)} sent {method} {url}, which its effect does not declare")
    return original(self, url, method, *args, **kwargs)


session.Session.request = watched
