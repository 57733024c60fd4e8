- hosts: all
  roles:
    - orchestrate-devstack

- hosts: controller
  become: true
  become_user: stack
  tasks:
    - name: List the images
      command: openstack --os-cloud devstack image list --format value --column Name
      register: images

    - name: Prove each fix on the running cloud
      vars:
        verify:
          - heat-fixes
          - verify
          - --strict
          - --timeout
          - "1800"
          - --image
          - "{{ images.stdout_lines | select('match', 'cirros-.*-disk') | first }}"
          - --flavor
          - cirros256
          - --os-cloud
          - devstack-admin-demo
          - --second-user
          - devstack
          - --second-project
          - devstack-alt
      command:
        argv: "{{ verify + heat_fixes_verify_args }}"
