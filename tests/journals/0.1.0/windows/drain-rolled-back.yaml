name: drain-rolled-back
ssh:
  user: operator
  config: ssh/config
rke2:
  server: https://192.0.2.10:9345
  token: file:token
replacements:
- runbook: drain
  old:
    name: worker-2
