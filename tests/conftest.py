# SPDX-License-Identifier: Apache-2.0
"""Options for all of the tests."""


def pytest_addoption(parser):
    parser.addoption(
        "--stock", action="store_true", help="run the tests marked `fixes` on stock Heat, where each must fail"
    )
    parser.addoption(
        "--released",
        action="store_true",
        help="run the tests marked `regression` in a cloud that has release 1.1.0, where each must fail",
    )
