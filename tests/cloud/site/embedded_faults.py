# SPDX-License-Identifier: Apache-2.0
"""The services' half of `tests.cloud.faults`: find the rule that hits a request, and carry it out."""

import fcntl
import json
import re
import time
from pathlib import Path

RULES = Path("faults")  # each service runs in the cloud's directory


def rule_that_hits(call, environ):
    """`call` is "SERVICE METHOD PATH?QUERY". Each rule that matches it counts it."""
    hits = []
    for path in RULES.glob("*.json"):
        try:
            rule = json.loads(path.read_text())
        except FileNotFoundError:
            continue
        if not _is_by_caller(rule["token"], environ):
            continue
        is_down = path.with_suffix(f".{call.split()[0]}-is-down")
        if is_down.exists() or (re.search(rule["pattern"], call) and _count(path, rule, call)):
            hits.append({**rule, "path": path})
            if rule["spreads"]:
                is_down.touch()
    return hits[0] if hits else None


def carry_out(rule, take_effect):
    """Return once the request may be answered with its 503."""
    if rule["after"]:
        take_effect()
    if rule["hold"]:
        rule["path"].with_suffix(".held").touch()
        while rule["path"].exists():
            time.sleep(0.05)


def _is_by_caller(token, environ):
    """The tests, Nova and Octavia also use the token that Heat was given."""
    if token is None:
        return True
    is_heats = "HTTP_X_SERVICE_TOKEN" not in environ and not environ.get("HTTP_USER_AGENT", "").startswith(
        "openstacksdk"
    )
    return is_heats and environ.get("HTTP_X_AUTH_TOKEN") == token


def _count(path, rule, call):
    """Add a call to a rule's log, which all services share, and return whether it is hit."""
    with open(path.with_suffix(".calls"), "a+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        log.seek(0)
        nth = len(log.readlines()) + 1
        log.write(call + "\n")
    return nth >= rule["nth"] and (rule["times"] is None or nth < rule["nth"] + rule["times"])
