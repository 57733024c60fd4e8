# SPDX-License-Identifier: Apache-2.0
"""[heat_fixes] only, and what `status` says of it."""

import json

import pytest

from heat_fixes.patching import discovery


def states(site):
    result = site.run("status", "--json")
    return result.returncode, {each["check"]: each for each in json.loads(result.stdout)["checks"]}


def on(checks):
    return {name for name, each in checks.items() if each.get("state", "off") != "off"}


@pytest.mark.parametrize("value", ["shout, modern", '"Shout modern,"', "shout,\n  modern  # sentry, too\r"])
def test_all_else_is_off_however_the_list_is_typed_and_a_security_fix_is_missed(site, value):
    site.add_fixes(modern="wrappers={STACK + 'store': passing}, default=False")
    site.configure(f"[heat_fixes]\nonly = {value}")
    code, checks = states(site)
    assert on(checks) == {"shout", "modern"} and "[heat_fixes] only" not in checks
    assert code == checks["sentry"]["result"] == 2


def test_a_switch_can_still_turn_a_fix_off_but_none_on(site):
    site.configure("[heat_fixes]\nonly = shout\nshout = false\nsentry = true")
    _, checks = states(site)
    assert on(checks) == set() and "does not name it" in checks["[heat_fixes] sentry = true"]["details"]


def test_a_misspelt_name_is_an_error_with_the_nearest(site):
    site.configure("[heat_fixes]\nonly = shoot, sentry")
    _, checks = states(site)
    assert on(checks) == {"sentry"} and checks["[heat_fixes] only"]["result"] == 2
    assert "ERROR heat_fixes [heat_fixes] only: There is no fix shoot. Did you mean shout?" in site.start_engine()


def test_an_empty_list_is_an_error(site):
    site.configure("[heat_fixes]\nonly =")
    _, checks = states(site)
    assert on(checks) == set() and "names no fix" in checks["[heat_fixes] only"]["details"]


def test_the_pinned_line_keeps_a_later_fix_off(site):
    def active():
        return {name for name, each in states(site)[1].items() if each.get("state") == "active"}

    before = active()
    site.configure("[heat_fixes]\n" + site.run("status", "--pin").stdout)
    site.add_fixes(later="wrappers={STACK + 'store': passing}")
    assert active() == before and site.status()[0] == 0


def test_the_count_has_an_active_fix_that_also_has_a_row_of_its_own(site):
    site.add_fixes(noted="wrappers={STACK + 'store': passing}, borrows={'shout': 'it shouts'}")
    site.configure("[heat_fixes]\nonly = noted, sentry")
    table = site.run("status").stdout
    assert "active (2)" in table and "Check: noted" in table


def test_each_finding_says_what_to_do_before_removal():
    cases = [case for fix in discovery.fixes().values() if fix.findings for case in fix.findings.cases.values()]
    assert cases and [case.advice for case in cases if not case.before_removal] == []
