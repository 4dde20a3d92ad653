summary: What `pitwall stage` does with each new Talos machine before the window. Nothing is applied.
platform: talos
stop-on: [api-ready]
steps:
  - {await: [join-config, node-identity], node: new, name: preflight}
  - {do: power-on, node: new}
  - {await: [host-identity, version-skew, join-config], node: new, name: validate}
  - {do: power-off, node: new}

  # A boot medium that served once, or a lease that has changed, would otherwise show in the window.
  - {do: power-on, node: new}
  - {await: [host-identity, version-skew, join-config], node: new, name: second-boot}
  - {do: power-off, node: new}
