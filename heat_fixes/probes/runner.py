# SPDX-License-Identifier: Apache-2.0
"""Run probes side by side, and clean up after each, also on Ctrl-C."""

from __future__ import annotations

import dataclasses
import signal
from concurrent import futures
from typing import Any, Callable, Mapping, Sequence

from keystoneauth1 import exceptions as keystone_exceptions
from openstack import exceptions as sdk_exceptions

from heat_fixes.probes.probe import Probe, ProbeFailed, ProbeSkipped
from heat_fixes.probes.sandbox import CloudRefused, Sandbox

HOLDS, FAILS, SKIPPED, ERROR = "holds", "fails", "skipped", "error"
CLOUD_ERRORS = (keystone_exceptions.ClientException, sdk_exceptions.SDKException)
AT_ONCE = 3  # keeps within the default quota of networks and routers


@dataclasses.dataclass
class Outcome:
    fix: str
    probe: str
    result: str
    detail: str
    left_behind: list[str] = dataclasses.field(default_factory=list)


class Interrupted(Exception):
    def __init__(self, outcomes: list[Outcome]) -> None:
        self.outcomes = outcomes


def run_one(fix: str, probe: Probe, sandbox: Sandbox) -> Outcome:
    try:
        probe.require(sandbox)
        result, detail = HOLDS, probe.check(sandbox)
    except ProbeSkipped as reason:
        result, detail = SKIPPED, str(reason)
    except CloudRefused as refusal:
        result, detail = SKIPPED if refusal.status == 403 else FAILS, str(refusal)
    except ProbeFailed as failure:
        result, detail = FAILS, str(failure)
    except Exception as error:  # the cloud went away, or another package's probe is broken
        result, detail = ERROR, f"{type(error).__name__}: {error}"
    return Outcome(fix, probe.name, result, " ".join(detail.split()), sandbox.clean_up())


def run(
    probes: Sequence[tuple[str, Probe]],
    connection: Any,
    progress: Callable[[str], None],
    server: Mapping[str, str] | None = None,
    colleague: Any = None,
    stranger: Any = None,
) -> list[Outcome]:
    """Call this from the main thread. After a signal it raises Interrupted, once the stacks are gone."""
    sandboxes = [Sandbox(connection, server, colleague, stranger) for _ in probes]

    def interrupt(*_: Any) -> None:
        progress("Interrupted; deleting the probes' stacks")
        for sandbox in sandboxes:
            sandbox.interrupted.set()

    previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with futures.ThreadPoolExecutor(AT_ONCE) as pool:
            jobs = [pool.submit(run_one, *pair, sandbox) for pair, sandbox in zip(probes, sandboxes)]
            for done, job in enumerate(futures.as_completed(jobs), 1):
                outcome = job.result()
                progress(f"[{done}/{len(jobs)}] {outcome.fix}: {outcome.probe}: {outcome.result}")
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    outcomes = [job.result() for job in jobs]
    if any(sandbox.interrupted.is_set() for sandbox in sandboxes):
        raise Interrupted(outcomes)
    return outcomes
