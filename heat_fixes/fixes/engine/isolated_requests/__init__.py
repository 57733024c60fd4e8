# SPDX-License-Identifier: Apache-2.0
"""Security: concurrent requests get neither each other's yaql expressions nor each other's error messages.

Symptoms: concurrent requests fail with "Bad expression", or get a value from another stack's expression. A refusal
quotes a name from another request.
Cause: all of an engine's threads share one parser, which keeps the text that it is reading, and each property's
custom constraint, which keeps the reason for its last refusal.
"""

import copy
import threading
from typing import Any, Callable

from heat_fixes import Effect, Fix, Origin, advisories

_PARSER_LOCK = threading.Lock()


def _parse(original: Callable[..., Any], yaql: Any, expression: Any) -> Any:
    """This also covers the making of the parser. Evaluation shares nothing, so it needs no lock."""
    with _PARSER_LOCK:
        return original(yaql, expression)


def _validate(original: Callable[..., None], constraint: Any, *args: Any, **kwargs: Any) -> None:
    """A lock would be held during a call to the cloud, so each check gets a copy."""
    own = copy.copy(constraint)
    own._custom_constraint = copy.copy(constraint.custom_constraint)
    original(own, *args, **kwargs)


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("An engine's threads share one yaql parser, and each custom constraint"),
    wrappers={
        "heat.engine.hot.functions:Yaql._parse": _parse,
        "heat.engine.constraints:CustomConstraint.validate": _validate,
    },
    requires=["heat.engine.constraints:CustomConstraint._custom_constraint"],
    needed=advisories.engine_runs_real_threads,
    security=True,
)
