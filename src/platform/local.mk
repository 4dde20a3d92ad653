noinst_LIBRARIES += src/platform/libplatform.a
src_platform_libplatform_a_SOURCES = src/platform/platform.h

include src/platform/kube.mk
include src/platform/hosts.mk
include src/platform/redfish.mk
include src/platform/talos/local.mk
include src/platform/terraform/local.mk
