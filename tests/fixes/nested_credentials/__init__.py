# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["only the nested stack refuses a signal", "the signal did not arrive"]
