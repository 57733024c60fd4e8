# SPDX-License-Identifier: Apache-2.0
"""A few of the twin runs. The tox environment `twins` runs any number."""

import pytest

from tests.twins import project, steps
from tests.twins.judge import Judge


@pytest.mark.quick
@pytest.mark.convergence
@pytest.mark.parametrize("seed", [4, 7052, 7053])
@pytest.mark.needs("same_stack_names", "true_dry_run")
def test_a_generated_history_shows_no_difference(cloud, stock_heat, heat, seed):
    project.public_network(cloud)
    history = steps.generate(seed)
    _, on_package, differences, _ = Judge(stock_heat, heat).verdict(history)
    assert differences == []
    assert len(on_package) == len(history["steps"]) + 2 and on_package[-1].status == "DELETE_COMPLETE"


@pytest.mark.convergence
@pytest.mark.needs("keep_group_ports")
def test_a_rolling_update_that_fails_on_a_counted_member_completes_when_sent_again(cloud, stock_heat, heat):
    project.public_network(cloud)
    history = steps.generate(9461)  # the members' security group is renamed while their ports are to be replaced
    history["steps"].append({"edits": []})
    *_, update, retry, delete = Judge(stock_heat, heat).play(history)
    assert "could not be found" in update.reason
    assert (retry.status, delete.status) == ("UPDATE_COMPLETE", "DELETE_COMPLETE")
