# SPDX-License-Identifier: Apache-2.0
"""heat-fixes export"""

from __future__ import annotations

import argparse
import difflib
import sys

from heat_fixes import Fix, advisories
from heat_fixes.cli.errors import CommandError
from heat_fixes.exporting import patch
from heat_fixes.patching import discovery, judgement


def run(args: argparse.Namespace) -> int:
    fixes = {name: _own_fix(name) for name in sorted(args.fixes)}
    for name, fix in list(fixes.items()):
        for other in set(fix.needs) - fixes.keys():
            _say(f"The patch also has {other}, which {name} needs.")
            fixes[other] = _own_fix(other)
    for name, fix in fixes.items():
        verdict = judgement.judge(fix)
        if verdict.state is not judgement.State.ACTIVE:
            _say(f"On the Heat that is installed here, {name} is {verdict}.")
        if not fix.default:
            _say(f"{name} stays off until heat.conf has `{name} = true` in [heat_fixes].")
    for name in advisories.NEEDED:
        if name not in fixes and advisories.is_needed(name):
            _say(f"The Heat that is installed here has a security bug that this patch leaves. Its fix is {name}.")
    sys.stdout.write(patch.text_of(fixes))
    return 0


def _own_fix(name: str) -> Fix:
    own = [each for each in discovery.entry_points() if discovery.is_own(each)]
    if name not in own:
        nearest = difflib.get_close_matches(name, own, n=1, cutoff=0)[0]
        raise CommandError(f"this package has no fix {name!r}. Did you mean {nearest}?")
    fix = discovery.load(name)
    if not isinstance(fix, Fix):
        raise CommandError(f"{name} cannot be imported: {judgement.describe(fix)}. Reinstall the package.")
    return fix


def _say(text: str) -> None:
    print(text, file=sys.stderr)
