# SPDX-License-Identifier: Apache-2.0
"""Keep Python's garbage collector from going through the engine's modules and classes again and again."""

import gc
from typing import Any, Callable


def start(original: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """No request has come yet, so nothing of a project is among the objects that are set aside."""
    gc.collect()
    gc.freeze()
    original(*args, **kwargs)


WRAPPERS = {"heat.engine.service:EngineService.start": start}
