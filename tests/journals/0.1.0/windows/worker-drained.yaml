name: worker-drained
ssh:
  user: operator
  config: ssh/config
rke2:
  server: https://192.0.2.10:9345
  token: file:token
replacements:
- runbook: rke2-worker
  old:
    name: worker-1
    vm: /dc1/vm/worker-1
  new:
    name: worker-4
    vm: /dc1/vm/worker-4
    ip: 192.0.2.24
    os: Ubuntu 24.04
- runbook: rke2-worker
  old:
    name: worker-2
    vm: /dc1/vm/worker-2
  new:
    name: worker-5
    vm: /dc1/vm/worker-5
    ip: 192.0.2.25
    os: Ubuntu 24.04
