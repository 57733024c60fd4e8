# SPDX-License-Identifier: Apache-2.0
"""Read the keys of a sync point without compiling them. Heat compiles them all for each resource that reports."""

import re
from typing import Any, Callable

import tenacity

Unpack = Callable[[str], Any]
# A node of the graph: a row's ID, whether it is updated, and on newer releases its kind. Other keys are attributes.
NODE = re.compile(r"tuple:\(([1-9][0-9]{0,18}), (True|False)(?:, '([a-z]+)')?\)")


def unpack(original: Unpack, s: str) -> Any:
    found = NODE.fullmatch(s)
    if found is None:
        return _compiled(original, s)
    row_id, is_update, kind = found.groups()
    node = (int(row_id), is_update == "True")
    return (*node, kind) if kind else node


# Before Python 3.11.5, threads share the depth counter of `ast.parse`. If the garbage collector lets another thread
# parse meanwhile, this one gets "SystemError: AST constructor recursion depth mismatch".
@tenacity.retry(retry=tenacity.retry_if_exception_type(SystemError), stop=tenacity.stop_after_attempt(5), reraise=True)
def _compiled(original: Unpack, text: str) -> Any:
    return original(text)


WRAPPERS = {"heat.engine.sync_point:_str_unpack_tuple": unpack}
