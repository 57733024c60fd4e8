# SPDX-License-Identifier: Apache-2.0
"""heat-fixes engines: ask each live engine what it has loaded."""

from __future__ import annotations

import argparse
import collections
import dataclasses
import json
import sys
import textwrap
import threading
import time
from typing import Any

import oslo_messaging
import prettytable
from heat.common import context, messaging, service_utils
from heat.objects import service
from heat.rpc import listener_client

from heat_fixes import fix_log, loader, version
from heat_fixes.cli import heat_conf, heat_database
from heat_fixes.cli.errors import CommandError

STOCK = "stock"
WAIT_SECONDS = 10


@dataclasses.dataclass
class Engine:
    """One worker process. `version` is None until it has answered."""

    host: str
    engine_id: str
    version: str | None = None
    commit: str | None = None
    fixes: list[str] = dataclasses.field(default_factory=list)
    projects: list[str] | None = None
    errors: int | None = None
    interventions: dict[str, int] = dataclasses.field(default_factory=dict)

    @property
    def kind(self) -> str:
        return json.dumps([self.version, self.commit, self.fixes, self.projects])


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    heat_conf.check_values(conf)
    with heat_database.reading(conf):
        engines = _live_engines()
    if not engines:
        raise CommandError("Heat's database lists no engine that is up. Check `openstack orchestration service list`.")
    _ask_all(conf, engines)

    kinds = {each.kind for each in engines if each.version}
    silent = [each for each in engines if not each.version]
    if args.json:
        agree = len(kinds) == 1 and not silent
        print(json.dumps({"agree": agree, "engines": [dataclasses.asdict(each) for each in engines]}))
    else:
        _print_table(engines, len(kinds))
    if len(kinds) > 1:
        return 1
    if args.strict and kinds - {_as_configured().kind}:
        print("The engines lack what this configuration would load, or have more. Restart them.", file=sys.stderr)
        return 1
    if silent:
        raise CommandError(
            f"{len(silent)} of {len(engines)} engines did not answer in {WAIT_SECONDS} s. One that was killed is listed"
            " for two more minutes. Otherwise check transport_url, and that the broker runs."
        )
    return 0


def _as_configured() -> Engine:
    heat_conf.require_plugins()
    return Engine("", "", **loader.description()) if loader.verdicts else Engine("", "", STOCK)


def _live_engines() -> list[Engine]:
    rows = map(service_utils.format_service, service.Service.get_all(context.get_admin_context()))
    found = [Engine(row["hostname"], row["engine_id"]) for row in rows if row["status"] == "up"]
    return sorted(found, key=lambda each: (each.host, each.engine_id))


def _ask_all(conf: Any, engines: list[Engine]) -> None:
    conf.set_override("engine_life_check_timeout", WAIT_SECONDS)
    try:
        messaging.setup()
    except (oslo_messaging.MessagingException, ValueError):  # its message may quote the password
        raise CommandError("transport_url is no address of a broker. Name the engine's --config-file.") from None
    # oslo.messaging tries for ever to reach a broker, so nothing may wait for these threads at the exit.
    threads = [threading.Thread(target=_ask, args=[engine], daemon=True) for engine in engines]
    deadline = time.monotonic() + WAIT_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


def _ask(engine: Engine) -> None:
    """Engines ask this of each other, to find out whether a lock is stale. A stock one answers True."""
    try:
        answer = listener_client.EngineListenerClient(engine.engine_id).is_alive(context.get_admin_context())
    except Exception:  # the command reports that it has no answer
        return
    if isinstance(answer, dict):
        engine.commit, engine.fixes, engine.errors = answer["commit"], answer["fixes"], answer["errors"]
        engine.projects, engine.interventions = answer.get("projects"), answer.get("interventions", {})  # from 1.3.0
        engine.version = answer["version"]
    elif answer:
        engine.version = STOCK


def _print_table(engines: list[Engine], kinds: int) -> None:
    sets = list(dict.fromkeys(tuple(each.fixes) for each in engines if each.fixes))
    table = prettytable.PrettyTable(["Host", "Engine", "heat-fixes", "Active fixes", "Swallowed errors"])
    table.align = "l"
    for each in engines:
        package = version.describe(each.version, each.commit) if each.version else "no answer"
        fixes = f"{len(each.fixes)} [{sets.index(tuple(each.fixes)) + 1}]" if each.fixes else "0" * bool(each.version)
        errors = "" if each.errors is None else each.errors
        table.add_row([fix_log.one_line(each.host), each.engine_id, package, fixes, errors])
    print(table)
    for number, names in enumerate(sets, 1):
        print(textwrap.fill(f"[{number}] {', '.join(names)}", 100, subsequent_indent="    "))
    if len(sets) > 1:
        disputed = set().union(*sets) - set(sets[0]).intersection(*sets)
        print(textwrap.fill(f"Only in some of those: {', '.join(sorted(disputed))}", 100))
    for limit in dict.fromkeys(", ".join(each.projects) for each in engines if each.projects):
        print(textwrap.fill(f"Limited to the projects {fix_log.one_line(limit)}", 100))
    _print_interventions(engines)
    if kinds > 1:
        print("The engines differ. Any of them may take any step of a stack, so a fix holds only once all have it.")


def _print_interventions(engines: list[Engine]) -> None:
    counts: collections.Counter[str] = collections.Counter()
    for each in engines:
        counts += collections.Counter(each.interventions)
    if counts:
        table = prettytable.PrettyTable(["Fix", "Interventions since the engines started"])
        table.align = "l"
        for row in counts.most_common():
            table.add_row(list(row))
        print(table)
