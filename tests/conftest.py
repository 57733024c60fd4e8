"""Options for all of the tests."""


def pytest_addoption(parser):
    parser.addoption("--stock", action="store_true", help="use stock Heat, where each test marked `fixes` must fail")
