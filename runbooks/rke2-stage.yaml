summary: What `pitwall stage` does with each new RKE2 machine before the window. Nothing joins.
platform: rke2
stop-on: [api-ready]
steps:
  - {await: [host-identity, node-identity, join-config], node: new, name: preflight}
  - {do: power-on, node: new}
  - {await: [host-identity, node-identity, version-skew, join-config], node: new, name: validate}
  - {do: stage-images}
  - {do: power-off, node: new}

  # A prepared guest can lose its name or its address on its second boot, which would be the window's.
  - {do: power-on, node: new}
  - {await: [host-identity, node-identity, version-skew, join-config, image-cache], node: new, name: second-boot}
  - {do: power-off, node: new}
