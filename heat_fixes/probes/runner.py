# SPDX-License-Identifier: Apache-2.0
"""Run probes side by side, and clean up after each, also on Ctrl-C."""

from __future__ import annotations

import contextlib
import dataclasses
import signal
import threading
from concurrent import futures
from typing import Any, Callable, Mapping, Sequence

from keystoneauth1 import exceptions as keystone_errors
from openstack import exceptions as sdk_errors

from heat_fixes.probes import blame
from heat_fixes.probes.errors import ProbeFailed, ProbeSkipped
from heat_fixes.probes.probe import Probe
from heat_fixes.probes.sandbox import INTERRUPTED, CloudRefused, Sandbox

HOLDS, UNPROVEN, FAILS, SKIPPED, ERROR = "holds", "unproven", "fails", "skipped", "error"
CLOUD_ERRORS = (keystone_errors.ClientException, sdk_errors.SDKException)
AT_ONCE = 3  # keeps within the default quota of networks and routers
CLEAN_UP_SECONDS = 60
SILENT_SECONDS = 20  # the longest time without a line of progress


@dataclasses.dataclass
class Outcome:
    fix: str
    probe: str
    result: str
    detail: str
    left_behind: list[str] = dataclasses.field(default_factory=list)
    being_deleted: list[str] = dataclasses.field(default_factory=list)


class Interrupted(Exception):
    def __init__(self, outcomes: list[Outcome]) -> None:
        self.outcomes = outcomes


def run_one(fix: str, probe: Probe, sandbox: Sandbox) -> Outcome:
    try:
        probe.require(sandbox)
        result, detail = _verdict_on_success(probe.check(sandbox), probe)
    except ProbeSkipped as reason:
        result, detail = SKIPPED, str(reason)
    except (CloudRefused, ProbeFailed) as failure:
        result, detail = _verdict_on_failure(failure, probe)
    except Exception as error:  # the cloud went away, or another package's probe is broken
        result, detail = ERROR, f"{type(error).__name__}: {error}"
    left_behind = sandbox.clean_up()
    return Outcome(fix, probe.name, result, " ".join(detail.split()), left_behind, sandbox.being_deleted)


def _verdict_on_success(seen: str, probe: Probe) -> tuple[str, str]:
    if probe.only_checks_answers:
        return UNPROVEN, f"{seen}; the fix only saves time, so this passes without it too"
    if probe.is_a_race:
        return UNPROVEN, f"{seen}; the bug is a race, so this can pass without the fix too"
    return HOLDS, seen


def _verdict_on_failure(failure: Exception, probe: Probe) -> tuple[str, str]:
    cause = blame.on_the_cloud(failure)
    if cause:
        return ERROR, f"{cause}: {failure}"
    is_forbidden = isinstance(failure, CloudRefused) and failure.status == 403
    # A probe that names its extensions has seen them, so then Heat is wrong to miss one.
    is_lacking = blame.LACKING.search(str(failure)) and not probe.needs_extensions
    return SKIPPED if is_forbidden or is_lacking else FAILS, str(failure)


def run(
    probes: Sequence[tuple[str, Probe]],
    connection: Any,
    progress: Callable[[str], None],
    server: Mapping[str, str] | None = None,
    colleague: Any = None,
    stranger: Any = None,
    timeout: float | None = None,
) -> list[Outcome]:
    """Call this from the main thread. After a signal it raises Interrupted, once the stacks are gone.

    After `timeout` seconds, each probe that has no verdict is an error, and its stacks get CLEAN_UP_SECONDS to go.
    """
    sandboxes = [Sandbox(connection, server, colleague, stranger) for _ in probes]
    stopped, signalled, abandoned = threading.Event(), threading.Event(), threading.Event()
    for sandbox in sandboxes:
        sandbox.interrupted, sandbox.abandoned = stopped, abandoned

    def interrupt(*_: Any) -> None:
        progress("Interrupted; deleting the probes' stacks")
        signalled.set()
        stopped.set()

    def run_in_time(fix: str, probe: Probe, sandbox: Sandbox) -> Outcome:
        if stopped.is_set():
            outcome = Outcome(fix, probe.name, SKIPPED, INTERRUPTED)
        else:
            progress(f"Started {fix}: {probe.name}")
            outcome = run_one(fix, probe, sandbox)
        if (outcome.result, outcome.detail) == (SKIPPED, INTERRUPTED) and not signalled.is_set():
            outcome.result, outcome.detail = ERROR, "the time that --timeout gives is up"
        return outcome

    with contextlib.ExitStack() as undo:
        for number in (signal.SIGINT, signal.SIGTERM):
            undo.callback(signal.signal, number, signal.signal(number, interrupt))
        if timeout is not None:
            undo.callback(_after(timeout, stopped).cancel)
            undo.callback(_after(timeout + CLEAN_UP_SECONDS, abandoned).cancel)
        with futures.ThreadPoolExecutor(AT_ONCE) as pool:
            jobs = [pool.submit(run_in_time, *pair, sandbox) for pair, sandbox in zip(probes, sandboxes)]
            _follow({job: f"{fix}: {probe.name}" for job, (fix, probe) in zip(jobs, probes)}, progress)
    outcomes = [job.result() for job in jobs]
    if signalled.is_set():
        raise Interrupted(outcomes)
    return outcomes


def _follow(labels: Mapping[futures.Future[Outcome], str], progress: Callable[[str], None]) -> None:
    left = set(labels)
    while left:
        done, _ = futures.wait(left, SILENT_SECONDS, futures.FIRST_COMPLETED)
        for job in done:
            left.remove(job)
            count = f"[{len(labels) - len(left)}/{len(labels)}]"
            progress(f"{count} {labels[job]}: {job.result().result}; {len(left)} left")
        if not done:
            running = "; ".join(label for job, label in labels.items() if job.running())
            progress(f"Still running {running}; {len(left)} left")


def _after(seconds: float, event: threading.Event) -> threading.Timer:
    timer = threading.Timer(seconds, event.set)
    timer.start()
    return timer
