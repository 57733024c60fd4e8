# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["delete_port is disallowed by policy"]
