# SPDX-License-Identifier: Apache-2.0
"""heat-fixes changes."""

from heat_fixes import Fix
from heat_fixes.patching import changes, discovery


def test_it_has_the_fixes_that_this_configuration_gets(site):
    site.add_fixes(modern="wrappers={STACK + 'store': passing}, convergence_only=True, changes=['Stacks differ.']")
    site.configure("[heat_fixes]\nonly = shout, modern")
    text = site.run("changes", "--details").stdout
    assert "- Stacks differ. (`modern`)\n" in text and "(`shout`)" in text
    assert [name for name in discovery.installed() if name in text] == []

    site.configure("convergence_engine = false\n[heat_fixes]\nonly = shout, modern", enabled=False)
    result = site.run("changes", "--details")
    assert "modern" not in result.stdout and "(`shout`)" in result.stdout and "is not enabled" in result.stderr


def test_what_can_cost_a_tenant_something_comes_first_and_fits_one_screen(site):
    site.add_fixes(modern="wrappers={STACK + 'store': passing}, changes=['It is quick.'], risks=['It costs.']")
    screen, rest = site.run("changes").stdout.split("## What else")
    assert "- It costs. (`modern`)\n" in screen and "- It is quick. (`modern`)\n" in rest and "(`shout`)" not in rest
    assert len(screen.splitlines()) <= 24


def test_a_repair_has_the_symptom_and_not_the_cause():
    fix = Fix("It works.\n\nSymptoms: it\nhangs.\nCause: a bug.\n\nMore.")
    assert changes.repairs({"one": fix}, str) == "- It works. On stock Heat: it hangs. (one)\n"


def test_each_fix_names_a_symptom():
    assert [name for name, fix in discovery.fixes().items() if not changes.SYMPTOM.search(fix.summary)] == []
