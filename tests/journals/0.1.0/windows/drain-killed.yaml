name: drain-killed
ssh:
  user: operator
  config: ssh/config
rke2:
  server: https://192.0.2.10:9345
  token: file:token
replacements:
- runbook: ./site-drain.yaml
  old:
    name: worker-1
pace: 1h
hooks:
  before-drain:
  - name: silence
    run: touch silenced
    check: test -e silenced
    undo: rm -f silenced
