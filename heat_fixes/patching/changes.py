# SPDX-License-Identifier: Apache-2.0
"""Write down, as Markdown, how stacks behave otherwise with some fixes than on stock Heat."""

from __future__ import annotations

import re
import textwrap
from typing import Callable, Mapping

from heat_fixes.fix import Fix

SYMPTOM = re.compile(r"^Symptoms?: (.*?)(?=^Causes?: |^$|\Z)", re.MULTILINE | re.DOTALL)
WIDTH = 120


def risks(fixes: Mapping[str, Fix], label: Callable[[str], str]) -> str:
    """`label` gives what to print for a fix's name."""
    return "".join(item(f"{risk} ({label(name)})") for name, fix in fixes.items() for risk in fix.risks)


def harmless(fixes: Mapping[str, Fix], label: Callable[[str], str]) -> str:
    return "".join(item(f"{change} ({label(name)})") for name, fix in fixes.items() for change in fix.changes)


def repairs(fixes: Mapping[str, Fix], label: Callable[[str], str]) -> str:
    items = []
    for name, fix in fixes.items():
        symptom = SYMPTOM.search(str(fix.summary))
        on_stock = f" On stock Heat: {symptom[1]}" if symptom else ""
        items.append(item(f"{fix.headline}{on_stock} ({label(name)})"))
    return "".join(items)


def item(text: str) -> str:
    words = " ".join(text.split())
    lines = textwrap.wrap(words, WIDTH - 2, break_long_words=False, break_on_hyphens=False)
    return "- " + "\n  ".join(lines) + "\n"
