- hosts: all
  roles:
    - orchestrate-devstack

- hosts: controller
  tasks:
    - name: Prove each fix on the running cloud
      become: true
      become_user: stack
      command:
        argv: "{{ ['heat-fixes', 'verify', '--os-cloud', 'devstack-admin'] + heat_fixes_verify_args }}"
      environment:
        # DevStack's shared venv, or the system's on the series from before it had one.
        PATH: "{{ devstack_base_dir | default('/opt/stack') }}/data/venv/bin:/usr/local/bin:/usr/bin:/bin"
