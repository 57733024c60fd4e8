# SPDX-License-Identifier: Apache-2.0
"""Write docs/effects.md, from what each fix declares."""

import collections

from heat_fixes import Effect
from heat_fixes.patching import changes, projects

INTRODUCTION = """\
# What each fix may do

`tools/sync_docs.py` writes this page from what each fix declares. The first table helps you to choose fixes. The lists
after it say [what changes for each resource type](#what-changes-for-each-resource-type).

- **The most that it does** goes from harmless to bold. A fix that *writes to the cloud* makes calls of its own, or
  changes what Heat creates, updates or deletes. One that *takes something out of service* does so only
  [with consent](design.md#consent). Tests compare this column with each fix's use of [the gate](design.md#the-gate),
  and with the requests that an engine sends.
- **Heat's core** says whether the fix wraps code outside the resource types.
- **Upstream** has the first release of Heat with a fix of its own.
- **Projects** says whether [`projects`](operating.md#try-it-on-some-projects-first) can limit the fix.

| Fix | The most that it does | Heat's core | Upstream | Projects |
| --- | --- | --- | --- | --- |
"""
ANY_TYPE = "Any type"
# A wrapper around one of these classes concerns one type only.
TYPE_OF_CLASS = {
    "NovaClientPlugin": "OS::Nova::Server",
    "SoftwareConfigService": "OS::Heat::SoftwareDeployment",
}


def link(name):
    return f"[{name}](fixes/{name}.md)"


def row(name, fix):
    core = "wraps it" if fix.wrappers else "no"
    upstream = fix.origin.first_release or "not fixed"
    scope = "applies to all" if projects.applies_to_all(fix) else "can be limited"
    return f"| {link(name)} | {fix.effect.value} | {core} | {upstream} | {scope} |\n"


def types_of(fix):
    wrapped = {TYPE_OF_CLASS.get(str(path).rpartition(":")[2].partition(".")[0], ANY_TYPE) for path in fix.wrappers}
    return fix.types or ([ANY_TYPE] if ANY_TYPE in wrapped else sorted(wrapped))


def text_of(fixes):
    rows = [row(name, fix) for effect in Effect for name, fix in fixes.items() if fix.effect is effect]
    by_type = collections.defaultdict(str)
    for name, fix in fixes.items():
        for type_name in types_of(fix):
            by_type[type_name] += changes.item(f"{fix.headline} ({link(name)})")
    order = sorted(by_type, key=lambda type_name: (type_name != ANY_TYPE, type_name.startswith("AWS"), type_name))
    sections = [f"\n### {type_name}\n\n{by_type[type_name]}" for type_name in order]
    return INTRODUCTION + "".join(rows) + "\n## What changes for each resource type\n" + "".join(sections)
