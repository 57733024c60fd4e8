# SPDX-License-Identifier: Apache-2.0
"""A server's user_data in the default format is sent with a runner that can start.

Symptom: the script never runs, and wait conditions time out.
Causes: on Heat 22, the runner is Python but names bash in its first line. On Heat 18 to 21, it imports modules that
today's guests lack, for a check of cloud-init's version that it can do without.
"""

import email
import re
from typing import Any, Callable
from unittest import mock

from heat.engine.clients.os import nova

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.fixes.servers.user_data_runs import scan

LOG = FixLog("user_data_runs")
BASH, PYTHON = "#!/bin/bash\n", "#!/usr/bin/env python3\n"
# The shell code at the top of the older runner uses the same import to choose a Python.
NOT_IN_EVERY_GUEST = re.compile(r"import pkg_resources|from (distutils|packaging) import version")


def _build_userdata(original: Callable[..., Any], plugin: Any, *args: Any, **kwargs: Any) -> Any:
    message = original(plugin, *args, **kwargs)
    user_data_format = args[3] if len(args) > 3 else kwargs.get("user_data_format", "HEAT_CFNTOOLS")
    if user_data_format == "HEAT_CFNTOOLS":
        with LOG.guard(plugin.context):
            # To serialise the message again could change the user's parts, which come before the runner.
            before, runner, after = message.rpartition(_runner_in(message))
            return before + _mended(runner) + after
    return message


def _runner_in(message: str) -> str:
    parts = email.message_from_string(message).walk()
    return str(next(part for part in parts if part.get_filename() == "loguserdata.py").get_payload())


def _mended(runner: str) -> str:
    starts_python_itself = re.search("^exec ", runner, re.MULTILINE)
    if runner.startswith(BASH) and not starts_python_itself:
        runner = PYTHON + runner[len(BASH) :]
    return NOT_IN_EVERY_GUEST.sub("import sys", runner)


def _runner_cannot_start() -> bool:
    plugin = mock.MagicMock()
    plugin.context.clients.client_plugin("heat").get_cfn_metadata_server_url.return_value = "http://heat"
    runner = _runner_in(nova.NovaClientPlugin.build_userdata(plugin, None, "script"))
    return _mended(runner) != runner


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("Default-format user_data never runs", "19bcbc039, 60fb3cda6 and 29a594c85", first_release="23.0.0"),
    wrappers={"heat.engine.clients.os.nova:NovaClientPlugin.build_userdata": _build_userdata},
    needed=_runner_cannot_start,
    findings=scan.FINDINGS,
    risks=[
        "A new server runs its `user_data` in the default format, which stock Heat may skip.",
    ],
)
