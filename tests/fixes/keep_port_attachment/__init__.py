# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["the port was taken from its server"]
