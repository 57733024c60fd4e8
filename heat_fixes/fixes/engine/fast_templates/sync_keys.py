# SPDX-License-Identifier: Apache-2.0
"""Compile each key of a sync point once. Heat compiles them all again for each resource that reports."""

import functools
from typing import Any, Callable

import tenacity

Unpack = Callable[[str], Any]
LONGEST = 64  # a row's ID and a flag fit. A longer key is the path of an attribute.


def unpack(original: Unpack, s: str) -> Any:
    return _remembered(original, s) if len(s) <= LONGEST else _compiled(original, s)


@functools.lru_cache(maxsize=8192)
def _remembered(original: Unpack, text: str) -> Any:
    return _compiled(original, text)


# Before Python 3.11.5, threads share the depth counter of `ast.parse`. If the garbage collector lets another thread
# parse meanwhile, this one gets "SystemError: AST constructor recursion depth mismatch".
@tenacity.retry(retry=tenacity.retry_if_exception_type(SystemError), stop=tenacity.stop_after_attempt(5), reraise=True)
def _compiled(original: Unpack, text: str) -> Any:
    return original(text)


WRAPPERS = {"heat.engine.sync_point:_str_unpack_tuple": unpack}
