# SPDX-License-Identifier: Apache-2.0
"""Options for all of the tests."""


def pytest_addoption(parser):
    parser.addoption(
        "--stock", action="store_true", help="run the tests marked `fixes` on stock Heat, where each must fail"
    )
