summary: Add an RKE2 worker at the cluster's own version, and remove nothing.
caveat: This proves power-on and join at the current version. It proves no upgrade.
platform: rke2
roles: [worker]
stop-on: [api-ready, host-identity, node-identity, service, node-ready, daemonsets, csi, pods-healthy,
          terraform, dns, probes, rancher, controllers, permissions]
steps:
  - {do: power-on, node: new}
  - {await: [host-identity, version-skew, join-config], node: new, name: validate}
  - {hook: before-join}
  - {do: join, node: new}
  - {await: [service, node-ready, node-identity, daemonsets, csi, probes, rancher], node: new, name: prove}
  - {do: pull-images}
  - {hook: after-join}
  - {do: run-canary}
