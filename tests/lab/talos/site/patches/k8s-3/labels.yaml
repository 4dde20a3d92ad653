machine:
  nodeLabels:
    topology.kubernetes.io/zone: rack-b
