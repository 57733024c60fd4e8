#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Run phases of the plugin as stack.sh would, against stand-ins for the functions that it calls.
# Usage: devstack_stand_ins.sh "MODE PHASE"...
# To use DevStack's own iniget and iniset, set INI_CONFIG to its inc/ini-config.
set -o errexit

function is_service_enabled { [[ ,$ENABLED_SERVICES, == *,$1,* ]]; }
function define_plugin { :; }
function plugin_requires { :; }
function echo_summary { :; }
function setup_develop { echo "setup_develop $*"; }
function pip_uninstall { echo "pip_uninstall $*${PIP_VIRTUAL_ENV:+ from $PIP_VIRTUAL_ENV}"; }
function sudo { echo "sudo $*"; }

function die {
    echo "$2" >&2
    exit 1
}

function ini {
    "$HEAT_BIN_DIR/python3" - "$@" <<'PYTHON'
import configparser, sys
path, section, option, *value = sys.argv[1:]
config = configparser.RawConfigParser(default_section="(none)")
config.read(path)
if value:
    config.read_dict({section: {option: value[0]}})
    with open(path, "w") as file:
        config.write(file)
else:
    print(config.get(section, option, fallback=""))
PYTHON
}
function iniget { ini "$@"; }
function iniset { ini "$@"; }

if [[ -n ${INI_CONFIG:-} ]]; then
    # shellcheck source=/dev/null
    source "$INI_CONFIG"
fi

plugin=$(dirname "$0")/../../devstack
# shellcheck source=/dev/null
source "$plugin/settings"
for phase in "$@"; do
    # shellcheck source=/dev/null disable=SC2086
    source "$plugin/plugin.sh" $phase
done
echo "stack.sh goes on"
