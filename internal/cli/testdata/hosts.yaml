all:
  vars:
    ansible_user: ubuntu
  children:
    workers:
      children:
        gpu:
          hosts:
            gpu[01:02]:
              ansible_port: 2222
            big_box:
              ansible_host: 10.0.0.9
              ansible_user: admin
        edge:
          vars:
            ansible_ssh_common_args: -J ops@jump.example.com
          hosts:
            10.1.0.4:
