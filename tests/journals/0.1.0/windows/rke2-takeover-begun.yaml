name: rke2-takeover-begun
ssh:
  user: operator
  config: ssh/config
rke2:
  server: https://192.0.2.10:9345
  token: file:token
replacements:
- runbook: rke2-takeover
  old:
    name: server-3
    vm: /dc1/vm/server-3
  new:
    name: server-3
    vm: /dc1/vm/server-3-new
    ip: 192.0.2.13
    os: Ubuntu 24.04
    host-key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIP/ghK2kP1gHaMSUH06L2ONVXRB4Vlc2bJe9yJtuO6q5
