name: rke2-capacity-proof-begun
ssh:
  user: operator
  config: ssh/config
rke2:
  server: https://192.0.2.10:9345
  token: file:token
replacements:
- runbook: rke2-capacity-proof
  new:
    name: worker-4
    vm: /dc1/vm/worker-4
    ip: 192.0.2.24
    os: Ubuntu 24.04
