"""The only module that changes Heat's core."""

from __future__ import annotations

import functools
from typing import Any, Callable, Mapping

from heat_fixes import hooks


def install(wrappers: Mapping[str, Callable[..., Any]]) -> Callable[[], None]:
    """Install all of the wrappers or none, and return a function that takes them out."""
    places = [hooks.locate(path) for path in wrappers]
    originals = [getattr(*place) for place in places]
    for (holder, name), original, wrapper in zip(places, originals, wrappers.values()):
        setattr(holder, name, _wrapped(original, wrapper))

    def remove() -> None:
        for (holder, name), original in zip(places, originals):
            setattr(holder, name, original)

    return remove


def _wrapped(original: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    return method
