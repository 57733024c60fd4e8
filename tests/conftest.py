# SPDX-License-Identifier: Apache-2.0
"""A run has either the unit tests or, with --functional, those that need the embedded cloud."""

from pathlib import Path

TESTS = Path(__file__).parent


def pytest_addoption(parser):
    parser.addoption("--functional", action="store_true", help="run the functional tests, and not the unit tests")
    parser.addoption(
        "--stock", action="store_true", help="run the tests marked `fixes` on stock Heat, where each must fail"
    )
    parser.addoption(
        "--released",
        metavar="VERSION",
        help="run the tests marked `regression(VERSION)` in a cloud that has that release, where each must fail",
    )


def pytest_configure(config):
    kind = "functional" if config.getoption("--functional") else "unit"
    config.pluginmanager.import_plugin(f"tests.{kind}.fixtures")


def pytest_ignore_collect(collection_path, config):
    other_kind = "unit" if config.getoption("--functional") else "functional"
    if TESTS / other_kind in collection_path.parents or collection_path.name.startswith(f"test_{other_kind}"):
        return True
    return None
