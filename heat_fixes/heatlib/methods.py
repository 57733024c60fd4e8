# SPDX-License-Identifier: Apache-2.0
"""Look inside a method of Heat's that the package may have wrapped."""

from typing import Any, Callable, Iterator


def function_in(attribute: Any) -> Any:
    """Return the plain function behind any kind of method."""
    if isinstance(attribute, property):
        return attribute.fget
    return getattr(attribute, "__func__", attribute)


def wrappers_around(method: Any) -> Iterator[Callable[..., Any]]:
    """Yield the wrappers that are installed around a method, from the outermost."""
    function = function_in(method)
    while hasattr(function, "heat_fixes_layer"):
        if function.heat_fixes_layer.users:
            yield function.heat_fixes_layer.wrapper
        function = function.__wrapped__
