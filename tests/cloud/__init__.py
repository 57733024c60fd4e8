"""A real OpenStack control plane on loopback, for the tests, the demo and the benchmark."""
