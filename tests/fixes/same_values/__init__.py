# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["UPDATE_FAILED", "the port was replaced"]
