include src/platform/power/redfish/local.mk
include src/platform/power/vsphere/local.mk
