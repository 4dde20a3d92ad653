name: rke2-server-begun
ssh:
  user: operator
  config: ssh/config
rke2:
  server: https://192.0.2.10:9345
  token: file:token
replacements:
- runbook: rke2-server
  old:
    name: server-1
    vm: /dc1/vm/server-1
  new:
    name: server-4
    vm: /dc1/vm/server-4
    ip: 192.0.2.14
    os: Ubuntu 24.04
