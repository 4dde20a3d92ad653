include src/core/distro/rke2/local.mk
include src/core/distro/talos/local.mk
