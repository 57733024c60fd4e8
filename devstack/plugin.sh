# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# DevStack sources this file once for each phase, so it must never call exit.

function heat_fixes_require_order {
    if [[ ,$DEVSTACK_PLUGINS, == *,heat-fixes,* && ,${DEVSTACK_PLUGINS#*heat-fixes}, == *,heat,* ]]; then
        die $LINENO "Heat's plugin rewrites heat.conf. In local.conf, put 'enable_plugin heat-fixes' after 'enable_plugin heat'."
    fi
}

# Print plugin_dirs as a bare list. Setting the option replaces Heat's default, so spell that out.
function heat_fixes_plugin_dirs {
    local dirs
    dirs=$(iniget "$HEAT_CONF" DEFAULT plugin_dirs | sed -E -e "s/^[\"']|[\"']$//g" -e 's/ *, */,/g' -e 's/,$//')
    echo "${dirs:-/usr/lib64/heat,/usr/lib/heat,/usr/local/lib/heat,/usr/local/lib64/heat}"
}

function heat_fixes_is_in_plugin_dirs {
    [[ ,$(heat_fixes_plugin_dirs), == *,"$("$HEAT_BIN_DIR/heat-fixes" plugin-dir)",* ]]
}

# Read the JSON of `status`. A security fix that the job has left off is a Failure there, and is what the job wants.
# A check whose name begins with a bracket is about a line of heat.conf that has no effect.
function heat_fixes_has_a_mistake {
    ! python3 -c 'import json, sys
checks = [each for each in json.load(sys.stdin)["checks"] if each.get("state") != "off"]
sys.exit(any(each["result"] == 2 or each["check"].startswith("[") for each in checks))'
}

function heat_fixes_check_heat_conf {
    local report status=0
    "$HEAT_BIN_DIR/heat-fixes" status --config-file "$HEAT_CONF" || status=$?
    if ((status > 0)); then
        report=$("$HEAT_BIN_DIR/heat-fixes" status --json --config-file "$HEAT_CONF") || true
        if ((status > 2)) || heat_fixes_has_a_mistake <<<"$report"; then
            die $LINENO "heat-engine would not load heat-fixes as configured; see the table above."
        fi
    fi
}

# Heat's plugin has only just started the engine.
function heat_fixes_check_the_engine {
    local deadline=$((SECONDS + SERVICE_TIMEOUT))
    until "$HEAT_BIN_DIR/heat-fixes" engines --strict --config-file "$HEAT_CONF"; do
        if ((SECONDS >= deadline)); then
            die $LINENO "the running heat-engine does not have the fixes that $HEAT_CONF asks for; see its log."
        fi
        sleep 2
    done
}

function heat_fixes_configure {
    local variable switch
    for variable in "${!HEAT_FIX_@}" "${!HEATFIXES_@}"; do
        die $LINENO "$variable is ignored. The variables of heat-fixes start with HEAT_FIXES_."
    done
    if ! heat_fixes_is_in_plugin_dirs; then
        iniset "$HEAT_CONF" DEFAULT plugin_dirs "$(heat_fixes_plugin_dirs),$("$HEAT_BIN_DIR/heat-fixes" plugin-dir)"
    fi
    for variable in "${!HEAT_FIXES_@}"; do
        switch=${variable#HEAT_FIXES_}
        if [[ -n ${!variable} && ! $switch =~ ^(DIR|REPO|BRANCH)$ ]]; then
            iniset "$HEAT_CONF" heat_fixes "${switch,,}" "${!variable}"
        fi
    done
}

if is_service_enabled h-eng; then
    case "$1 ${2:-}" in
    "stack install")
        heat_fixes_require_order
        echo_summary "Installing heat-fixes"
        setup_develop "$HEAT_FIXES_DIR"
        if [[ ${GLOBAL_VENV:-} == True ]]; then
            sudo ln -sf "$DEVSTACK_VENV/bin/heat-fixes" /usr/local/bin
        fi
        ;;
    "stack post-config")
        heat_fixes_require_order
        echo_summary "Configuring heat-fixes"
        heat_fixes_configure
        ;;
    "stack extra")
        if ! heat_fixes_is_in_plugin_dirs; then
            die $LINENO "plugin_dirs was overwritten, by local.conf or a later plugin. Enable heat-fixes last."
        fi
        # Only by now has DevStack merged the post-config sections of local.conf into heat.conf.
        heat_fixes_check_heat_conf
        heat_fixes_check_the_engine
        ;;
    "unstack "*)
        # Nothing of ours runs: Heat's plugin stops the engine.
        ;;
    "clean "*)
        # Heat's plugin deletes heat.conf, and our settings with it.
        if [[ ${GLOBAL_VENV:-} == True ]]; then
            sudo rm -f /usr/local/bin/heat-fixes
            if [[ -d $DEVSTACK_VENV ]]; then # or pip_uninstall would run the system's pip
                PIP_VIRTUAL_ENV=$DEVSTACK_VENV pip_uninstall heat-fixes
            fi
        else
            pip_uninstall heat-fixes
        fi
        ;;
    esac
fi
