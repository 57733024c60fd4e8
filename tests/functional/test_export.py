# SPDX-License-Identifier: Apache-2.0
"""A Heat with the patch from `heat-fixes export` passes the probes, with no package and no configuration."""

import pytest

from heat_fixes.probes import runner
from tests import exported
from tests.cloud.processes import SITE
from tests.probes import probes_of

FIRST_THREE = ("group_template_version", "keep_group_ports", "same_stack_names")
pytestmark = [pytest.mark.convergence, pytest.mark.backport, pytest.mark.needs(*FIRST_THREE)]


@pytest.mark.parametrize(
    "fixes",
    [*([name] for name in FIRST_THREE), pytest.param(FIRST_THREE, marks=pytest.mark.probe)],
    ids=" ".join,
)
def test_the_probes_hold(own_heat, tmp_path, fixes):
    source = exported.patched_heat(tmp_path, exported.patch_of(*fixes))
    (source / "heat/__init__.py").write_text(exported.HIDING)
    heat, _ = own_heat({}, PYTHONPATH=f"{source}:{SITE}")
    for name in fixes:
        assert f"{name}, built into Heat: active" in heat.log()
        for probe in probes_of(name):
            outcome = runner.run_one(name, probe, heat.sandbox_for(probe))
            assert (outcome.result, outcome.left_behind) == (runner.HOLDS, []), outcome.detail
