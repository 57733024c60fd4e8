# SPDX-License-Identifier: Apache-2.0
"""Security: concurrent requests cannot evaluate each other's yaql expressions.

Symptom: concurrent requests fail with "Bad expression", or get a value from another stack's expression.
Cause: all of an engine's threads share one parser, which keeps the text that it is reading.
"""

import importlib.util
import threading
from typing import Any, Callable

from heat_fixes import Fix, Origin

_PARSER_LOCK = threading.Lock()


def _parse(original: Callable[..., Any], yaql: Any, expression: Any) -> Any:
    """This also covers the making of the parser. Evaluation shares nothing, so it needs no lock."""
    with _PARSER_LOCK:
        return original(yaql, expression)


def _engine_runs_real_threads() -> bool:
    """eventlet does not switch threads while it parses. To import the engine's module would patch this process."""
    spec: Any = importlib.util.find_spec("heat.cmd.engine")
    return "monkey_patch" not in spec.loader.get_code(spec.name).co_names


FIX = Fix(
    __doc__,
    origin=Origin("An engine's threads share one yaql parser"),
    wrappers={"heat.engine.hot.functions:Yaql._parse": _parse},
    needed=_engine_runs_real_threads,
    security=True,
)
