check_LIBRARIES = tests/unit/sim/libsim.a
tests_unit_sim_libsim_a_SOURCES = \
	tests/unit/sim/alertmanager.c \
	tests/unit/sim/changes.c \
	tests/unit/sim/expect.c tests/unit/sim/expect.h \
	tests/unit/sim/facts.c \
	tests/unit/sim/facts_kube.c \
	tests/unit/sim/longhorn.c \
	tests/unit/sim/operator.c \
	tests/unit/sim/scenarios.c \
	tests/unit/sim/pods.c \
	tests/unit/sim/rancher.c \
	tests/unit/sim/readers.c \
	tests/unit/sim/rules.c tests/unit/sim/rules.h \
	tests/unit/sim/rules_losses.c \
	tests/unit/sim/rules_verdicts.c \
	tests/unit/sim/rules_workloads.c \
	tests/unit/sim/sim.c tests/unit/sim/sim.h \
	tests/unit/sim/talos.c \
	tests/unit/sim/cluster.c tests/unit/sim/cluster.h
sim_libs = tests/unit/sim/libsim.a $(config_libs)

# The programs go beside the other tests, where they find the shipped runbooks.
sim_tests = tests/unit/test_runbooks tests/unit/test_stops tests/unit/test_in_flight tests/unit/test_outside_changes \
	tests/unit/test_members tests/unit/test_decisions tests/unit/test_guards tests/unit/test_no_return \
	tests/unit/test_workloads tests/unit/test_surge tests/unit/test_rancher tests/unit/test_kill tests/unit/test_property \
	tests/unit/test_approval tests/unit/test_pages
check_PROGRAMS += $(sim_tests)
TESTS += $(sim_tests)
tests_unit_test_runbooks_SOURCES = tests/unit/sim/test_runbooks.c
tests_unit_test_runbooks_LDADD = $(sim_libs)
tests_unit_test_stops_SOURCES = tests/unit/sim/test_stops.c
tests_unit_test_stops_LDADD = $(sim_libs)
tests_unit_test_in_flight_SOURCES = tests/unit/sim/test_in_flight.c
tests_unit_test_in_flight_LDADD = $(sim_libs)
tests_unit_test_outside_changes_SOURCES = tests/unit/sim/test_outside_changes.c
tests_unit_test_outside_changes_LDADD = $(sim_libs)
tests_unit_test_members_SOURCES = tests/unit/sim/test_members.c
tests_unit_test_members_LDADD = $(sim_libs)
tests_unit_test_decisions_SOURCES = tests/unit/sim/test_decisions.c
tests_unit_test_decisions_LDADD = $(sim_libs)
tests_unit_test_guards_SOURCES = tests/unit/sim/test_guards.c
tests_unit_test_guards_LDADD = $(sim_libs)
tests_unit_test_no_return_SOURCES = tests/unit/sim/test_no_return.c
tests_unit_test_no_return_LDADD = $(sim_libs)
tests_unit_test_workloads_SOURCES = tests/unit/sim/test_workloads.c
tests_unit_test_workloads_LDADD = $(sim_libs)
tests_unit_test_surge_SOURCES = tests/unit/sim/test_surge.c
tests_unit_test_surge_LDADD = $(sim_libs)
tests_unit_test_rancher_SOURCES = tests/unit/sim/test_rancher.c
tests_unit_test_rancher_LDADD = $(sim_libs)
tests_unit_test_approval_SOURCES = tests/unit/sim/test_approval.c
tests_unit_test_approval_LDADD = $(sim_libs)
tests_unit_test_pages_SOURCES = tests/unit/sim/test_pages.c
tests_unit_test_pages_LDADD = $(sim_libs)
tests_unit_test_kill_SOURCES = tests/unit/sim/test_kill.c
tests_unit_test_kill_LDADD = $(sim_libs)
tests_unit_test_property_SOURCES = tests/unit/sim/test_property.c
tests_unit_test_property_LDADD = $(sim_libs)
tests_unit_test_property_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=gate_check -Wl,--wrap=pod_awaits_successor

scripted_tests = tests/unit/test_canary tests/unit/test_boot_id tests/unit/test_fingerprint \
	tests/unit/test_longhorn tests/unit/test_address_probe tests/unit/test_questions \
	tests/unit/test_reboot tests/unit/test_alerts tests/unit/test_reload
scripted_sources = tests/unit/sim/scripted.c tests/unit/sim/scripted.h
scripted_ldflags = $(AM_LDFLAGS) \
	-Wl,--wrap=scenario_window,--wrap=scenario_build_cluster,--wrap=change_of,--wrap=change_apply,--wrap=facts_read
check_PROGRAMS += $(scripted_tests)
TESTS += $(scripted_tests)
tests_unit_test_canary_SOURCES = tests/unit/sim/test_canary.c $(scripted_sources)
tests_unit_test_canary_LDADD = $(sim_libs)
tests_unit_test_canary_LDFLAGS = $(scripted_ldflags)
tests_unit_test_longhorn_SOURCES = tests/unit/sim/test_longhorn.c $(scripted_sources)
tests_unit_test_longhorn_LDADD = $(sim_libs)
tests_unit_test_longhorn_LDFLAGS = $(scripted_ldflags)
tests_unit_test_boot_id_SOURCES = tests/unit/sim/test_boot_id.c $(scripted_sources)
tests_unit_test_boot_id_LDADD = $(sim_libs)
tests_unit_test_boot_id_LDFLAGS = $(scripted_ldflags)
tests_unit_test_fingerprint_SOURCES = tests/unit/sim/test_fingerprint.c $(scripted_sources)
tests_unit_test_fingerprint_LDADD = $(sim_libs)
tests_unit_test_fingerprint_LDFLAGS = $(scripted_ldflags)
tests_unit_test_questions_SOURCES = tests/unit/sim/test_questions.c $(scripted_sources)
tests_unit_test_questions_LDADD = $(sim_libs)
tests_unit_test_questions_LDFLAGS = $(scripted_ldflags)
tests_unit_test_reboot_SOURCES = tests/unit/sim/test_reboot.c $(scripted_sources)
tests_unit_test_reboot_LDADD = $(sim_libs)
tests_unit_test_reboot_LDFLAGS = $(scripted_ldflags)
tests_unit_test_reload_SOURCES = tests/unit/sim/test_reload.c $(scripted_sources)
tests_unit_test_reload_LDADD = $(sim_libs)
tests_unit_test_reload_LDFLAGS = $(scripted_ldflags)
tests_unit_test_alerts_SOURCES = tests/unit/sim/test_alerts.c $(scripted_sources)
tests_unit_test_alerts_LDADD = $(sim_libs)
tests_unit_test_alerts_LDFLAGS = $(scripted_ldflags)
tests_unit_test_address_probe_SOURCES = tests/unit/sim/test_address_probe.c $(scripted_sources)
tests_unit_test_address_probe_LDADD = $(sim_libs)
tests_unit_test_address_probe_LDFLAGS = $(scripted_ldflags)

check_PROGRAMS += tests/unit/test_engine
TESTS += tests/unit/test_engine
tests_unit_test_engine_SOURCES = tests/unit/sim/test_engine.c
tests_unit_test_engine_LDADD = tests/unit/sim/libsim.a $(pitwall_libs) $(CMOCKA_LIBS)
tests_unit_test_engine_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=fdatasync

SOAK += soak-core
soak-core: $(sim_tests:=$(EXEEXT))
	EVERY_SCENARIO=1 tests/unit/test_runbooks
	EVERY_SCENARIO=1 tests/unit/test_kill
	SEQUENCES=100000 tests/unit/test_property
