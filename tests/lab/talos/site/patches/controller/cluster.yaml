cluster:
  allowSchedulingOnControlPlanes: true
  proxy:
    disabled: true
