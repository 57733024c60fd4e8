# SPDX-License-Identifier: Apache-2.0
"""[heat_fixes] projects."""

import pytest

from heat_fixes.patching import discovery

OURS, THEIRS = "a" * 32, "b" * 32
TRY_BOTH = f"""
from heat.common import context
from heat.engine import stack, template
source = {{"heat_template_version": "2021-04-16", "resources": {{"it": {{"type": "OS::Heat::Value"}}}}}}
for project, caller in (("{OURS}", "{THEIRS}"), ("{THEIRS}", "{OURS}")):
    made = stack.Stack(context.RequestContext(project_id=caller), "test", template.Template(source), tenant_id=project)
    it = made["it"]
    print(">", it.get_reference_id(), it.requires_deferred_auth, hasattr(it, "handle_check"), made.timeout_secs())
"""
LOUD = """\
mixins={VALUE: mixin(get_reference_id=lambda self: "fixed", requires_deferred_auth="fixed", handle_check=print)},
adds=["handle_check"], wrappers={STACK + "timeout_secs": lambda original, stack: "fixed"}"""
FIXED, STOCK = "> fixed fixed True fixed", "> it False False 3600"


def answers(site):
    return [line for line in site.start_engine(TRY_BOTH).splitlines() if line.startswith(">")]


def test_the_stacks_project_counts_and_not_the_callers_however_its_id_is_typed(site):
    site.add_fixes(loud=LOUD)
    typed = "AAAAAAAA-aaaa-aaaa-aaaa-aaaaaaaaaaaa"
    site.configure(f'[heat_fixes]\nonly = loud\nprojects = "{"c" * 32},\n  {typed}"  # {THEIRS}\r')
    assert answers(site) == [FIXED, STOCK]


@pytest.mark.parametrize("why", ["security=True", "engine_wide=True", "schemas={VALUE: {'value': lambda each: each}}"])
def test_what_cannot_be_limited_applies_to_all_and_the_commands_say_so(site, why):
    site.add_fixes(loud=f"{LOUD}, {why}, changes=['It is loud.']")
    site.configure(f"[heat_fixes]\nonly = loud, shout\nprojects = {OURS}")
    assert answers(site) == [FIXED, FIXED]
    assert site.status()[1]["projects"][1].endswith("These apply to all projects: loud.")
    assert "It is loud. (`loud`, for all projects)" in site.run("changes").stdout


@pytest.mark.parametrize("value, advice", [("", "names no project"), ("demo", "demo is not a project's ID")])
def test_a_mistake_is_a_failure_and_gives_nobody_the_fixes(site, value, advice):
    site.add_fixes(loud=LOUD)
    site.configure(f"[heat_fixes]\nonly = loud\nprojects = {value}")
    result, details = site.status()[1]["[heat_fixes] projects"]
    assert result == 2 and advice in details and answers(site) == [STOCK, STOCK]


def test_no_fix_for_all_projects_shares_code_with_one_that_is_limited(registry):
    """That code would apply to all projects, and `status` would not say so."""
    from heat_fixes.patching import projects

    parts = {True: set(), False: set()}
    for fix in discovery.fixes().values():
        parts[projects.applies_to_all(fix)] |= {*fix.wrappers.values(), *projects._overrides(fix)}
    assert parts[True] & parts[False] == set()
