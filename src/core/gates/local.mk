src_core_libcore_a_SOURCES += \
	src/core/council.c src/core/council.h \
	src/core/join.c src/core/join.h \
	src/core/labels.c src/core/labels.h \
	src/core/pods.c src/core/pods.h \
	src/core/gates/probes.c src/core/outages.c src/core/probes.h \
	src/core/wants.h src/core/window_site.h \
	src/core/canary.c src/core/canary.h src/core/actions/canary.c \
	src/core/references.c src/core/references.h \
	src/core/gates/api_ready.c \
	src/core/gates/controllers.c \
	src/core/gates/csi.c \
	src/core/gates/dns.c \
	src/core/gates/etcd.c \
	src/core/gates/host_identity.c \
	src/core/gates/image_cache.c \
	src/core/gates/join_config.c \
	src/core/gates/netbox.c \
	src/core/gates/node_identity.c \
	src/core/gates/node_parity.c \
	src/core/gates/old_vms.c \
	src/core/gates/parties.c src/core/gates/parties.h \
	src/core/gates/pods_healthy.c \
	src/core/gates/permissions.c \
	src/core/gates/rancher.c \
	src/core/gates/redundancy.c \
	src/core/gates/resources.c src/core/gates/resources.h \
	src/core/gates/retirement.c \
	src/core/gates/site.c \
	src/core/gates/service.c \
	src/core/gates/skew.c src/core/gates/skew.h \
	src/core/gates/tally.c src/core/gates/tally.h \
	src/core/gates/workloads.c \
	src/core/gates/volumes.c

# For any test of the core: list $(stage_sources) in its _SOURCES.
stage_sources = tests/unit/stage.c tests/unit/stage.h tests/unit/stage_course.c
gate_tests = tests/unit/test_gates tests/unit/test_gates_etcd tests/unit/test_gates_identity \
	tests/unit/test_gates_pods tests/unit/test_gate_images
check_PROGRAMS += $(gate_tests)
TESTS += $(gate_tests)
tests_unit_test_gates_SOURCES = tests/unit/test_gates.c tests/unit/gate_cases.h $(stage_sources)
tests_unit_test_gates_LDADD = $(core_libs)
tests_unit_test_gates_etcd_SOURCES = tests/unit/test_gates_etcd.c $(stage_sources)
tests_unit_test_gates_etcd_LDADD = $(core_libs)
tests_unit_test_gates_identity_SOURCES = tests/unit/test_gates_identity.c $(stage_sources)
tests_unit_test_gates_identity_LDADD = $(core_libs)
tests_unit_test_gates_pods_SOURCES = tests/unit/test_gates_pods.c $(stage_sources)
tests_unit_test_gates_pods_LDADD = $(core_libs)
tests_unit_test_gate_images_SOURCES = tests/unit/test_gate_images.c $(stage_sources)
tests_unit_test_gate_images_LDADD = $(core_libs)

check_PROGRAMS += tests/unit/test_gates_site
TESTS += tests/unit/test_gates_site
tests_unit_test_gates_site_SOURCES = tests/unit/test_gates_site.c $(stage_sources)
tests_unit_test_gates_site_LDADD = $(core_libs)
