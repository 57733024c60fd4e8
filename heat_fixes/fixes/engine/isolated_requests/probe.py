# SPDX-License-Identifier: Apache-2.0
"""Read the outputs of several stacks at once. Each has expressions of its own."""

from concurrent.futures import ThreadPoolExecutor

from heat_fixes.probes import Probe, Sandbox, Stack, expect, templates as t

STACKS, EXPRESSIONS, TERMS, ROUNDS = 4, 10, 20, 5


def _create(sandbox: Sandbox, number: int) -> Stack:
    expression = {"yaql": {"expression": " + ".join([str(number)] * TERMS)}}
    return sandbox.create({**t.hot(), "outputs": {"sums": {"value": [expression] * EXPRESSIONS}}})


def read_at_once(sandbox: Sandbox) -> str:
    stacks = [_create(sandbox, number) for number in range(STACKS)]
    wanted = [{"sums": [number * TERMS] * EXPRESSIONS} for number in range(STACKS)]
    with ThreadPoolExecutor(STACKS) as pool:
        for _ in range(ROUNDS):
            answers = list(pool.map(Stack.outputs, stacks))
            expect(answers == wanted, "an output failed, or had a value from another stack's expression")
    return f"each of {STACKS * ROUNDS} answers was its own stack's"


PROBES = [Probe("yaql in concurrent requests", read_at_once, is_a_race=True, needs_neutron=False)]
