# SPDX-License-Identifier: Apache-2.0
"""Rehearse an identical update of a group, whose members are a port and a floating IP."""

import functools

from tests.benchmark import measure
from tests.cloud.heat import with_package
from tests.cloud.processes import say
from tests.functional import support as s


def run(cloud):
    quick = with_package(**measure.quick_switches())
    with measure.heats(cloud, {}, with_package(), quick) as (stock, package, builder):
        member = s.member(measure.networks(builder), with_server=False, replacement_policy="AUTO")
        group, rows = s.create_group(builder, 1, member), []
        for size in (50, 200):
            say(f"growing a group to {size}, for a dry run")
            group.update(parameters={"count": size})
            for nested in (False, True):
                actions = [(side, dry_run(side, group, nested)) for side in (stock, package)]
                seconds = [f"{each.seconds:.2f}" for each in measure.medians(cloud, actions, 5)]
                rows.append([size, "yes" if nested else "no", *seconds])
        measure.print_table(["Members", "`--show-nested`", "Stock, s", "Package, s"], rows)


def dry_run(sandbox, stack, nested):
    return functools.partial(s.through(sandbox, stack).dry_run, nested=nested)
