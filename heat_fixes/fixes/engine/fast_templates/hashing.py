# SPDX-License-Identifier: Apache-2.0
"""Hash a resource's definition in place. Heat makes a deep copy of each function in it first."""

from typing import Any, Callable

from heat.engine.function import Function


def hash_data(original: Callable[[Any], int], data: Any) -> int:
    # This is what a copy would hold. A macro, such as `if`, is copied in its own way.
    if type(data).__reduce__ is Function.__reduce__:
        data = {data.fn_name: data.args}
    return original(data)


WRAPPERS = {"heat.engine.rsrc_defn:_hash_data": hash_data}
