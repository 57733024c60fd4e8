# SPDX-License-Identifier: Apache-2.0
"""Make one resource's Properties accept and translate some names. The class's schema stays as it is."""

from __future__ import annotations

from typing import Any, Collection, Mapping, Sequence

from heat.engine import translation

from heat_fixes.heatlib import schemas
from heat_fixes.heatlib.classes import Properties
from heat_fixes.heatlib.templates import exemptions
from heat_fixes.heatlib.templates.index import Name

REQUIRES = ["heat.engine.translation:resolve_and_find"]
RESOLVE = translation.TranslationRule.RESOLVE


def with_own_ids(
    rules: Sequence[translation.TranslationRule], properties: Properties, ids: Mapping[Name, str]
) -> list[translation.TranslationRule]:
    """Return translation rules that give these IDs for these names, and look up any other as before."""
    rules = list(rules)
    for reference in {name.reference for name in ids}:
        path = [part for part in reference.spellings[0] if part != schemas.EACH_ITEM]
        stock_rule = next((rule for rule in rules if rule.rule == RESOLVE and rule.translation_path == path), None)
        if stock_rule:
            rules.remove(stock_rule)
        by_text = {name.text: ids[name] for name in ids if name.reference == reference}
        finder = _Finder(by_text, stock_rule)
        rules.insert(0, translation.TranslationRule(properties, RESOLVE, path, client_plugin=finder, finder="find"))
    return rules


def exempt(properties: Properties, names: Collection[Name]) -> None:
    """Let the names pass their constraints."""
    for name in names:
        for path in name.reference.spellings:
            exemptions.exempt(properties, path, name.text)


class _Finder:
    """Acts as the client plugin of a translation rule."""

    def __init__(self, ids: Mapping[str, str], stock_rule: translation.TranslationRule | None) -> None:
        self.ids, self.rule = ids, stock_rule

    def find(self, value: Any) -> Any:
        if isinstance(value, str) and value in self.ids:
            return self.ids[value]
        if self.rule is None:
            return value
        return translation.resolve_and_find(value, self.rule.client_plugin, self.rule.finder, self.rule.entity)
