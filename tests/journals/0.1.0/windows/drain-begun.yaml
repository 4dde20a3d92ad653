name: drain-begun
ssh:
  user: operator
  config: ssh/config
rke2:
  server: https://192.0.2.10:9345
  token: file:token
replacements:
- runbook: drain
  old:
    name: worker-1
    vm: /dc1/vm/worker-1
