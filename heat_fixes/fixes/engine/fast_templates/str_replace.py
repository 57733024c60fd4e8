# SPDX-License-Identifier: Apache-2.0
"""Resolve str_replace with one search for each key. Heat goes through all later keys for each piece of the text."""

from __future__ import annotations

import re
from typing import Any, Callable, Mapping

from heat.engine import function
from heat.engine.hot.functions import Replace

REQUIRES = [
    "heat.engine.hot.functions:Replace._mapping",
    "heat.engine.hot.functions:Replace._strict",
    "heat.engine.hot.functions:Replace._string",
    "heat.engine.hot.functions:Replace._validate_replacement",
]
# Heat recurses for each key, and may run out of stack with more. A template must not come to depend on this fix.
MOST_KEYS = 300
# Each key that is found gives way to a character of its own, so that no later key matches in its place or its value.
# These are surrogates, which are no part of any valid text.
MARKERS = [chr(0xD800 + number) for number in range(MOST_KEYS)]
ANY_MARKER = re.compile(f"([{MARKERS[0]}-{MARKERS[-1]}])")


def result(original: Callable[[Replace], str], call: Replace) -> str:
    template = function.resolve(call._string)
    params = function.resolve(call._mapping)
    if not _is_usual(template, params):
        return original(_with_arguments(call, template, params))
    keys = sorted(params, key=lambda key: (-len(key), key))  # the order of preference that HOT specifies
    values = {key: call._validate_replacement(params[key], key) for key in keys}
    text, found = substitute(template, values)
    if call._strict and found != set(keys):
        return original(_with_arguments(call, template, params))  # for its error
    return text


def _is_usual(template: Any, params: Any) -> bool:
    if not isinstance(template, str) or not isinstance(params, dict) or len(params) > MOST_KEYS:
        return False
    if not all(isinstance(key, str) and key for key in params):
        return False
    return not any(map(ANY_MARKER.search, (template, "".join(params))))


def _with_arguments(call: Replace, template: Any, params: Any) -> Replace:
    """Return a call that does not resolve its arguments again, which would double the work at each level of nesting."""
    same = object.__new__(type(call))  # copy.copy would return the function's source
    vars(same).update(vars(call), _string=_Resolved(None, "", template), _mapping=_Resolved(None, "", params))
    return same


class _Resolved(function.Function):
    def result(self) -> Any:
        return self.args


def substitute(text: str, values: Mapping[str, str]) -> tuple[str, set[str]]:
    """Replace each key in turn, in what is left of the original text. Return the result, and the keys that it had."""
    keys = dict(zip(MARKERS, values))
    for marker, key in keys.items():
        text = text.replace(key, marker)
    pieces = ANY_MARKER.split(text)  # every second one is a marker
    found = [keys[marker] for marker in pieces[1::2]]
    pieces[1::2] = [values[key] for key in found]
    return "".join(pieces), set(found)


WRAPPERS = {"heat.engine.hot.functions:Replace.result": result}
