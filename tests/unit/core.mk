# The tests of the core that need no simulator.

# For any test of the core: list $(fixture_sources) in its _SOURCES.
fixture_sources = tests/unit/fixture.c tests/unit/fixture.h tests/unit/fixture_steps.c
gate_tests = tests/unit/test_gates tests/unit/test_gates_etcd tests/unit/test_gates_identity \
	tests/unit/test_gates_pods tests/unit/test_gate_images tests/unit/test_gate_flux
check_PROGRAMS += $(gate_tests)
TESTS += $(gate_tests)
tests_unit_test_gates_SOURCES = tests/unit/test_gates.c tests/unit/gate_cases.h $(fixture_sources)
tests_unit_test_gates_LDADD = $(core_libs)
tests_unit_test_gates_etcd_SOURCES = tests/unit/test_gates_etcd.c $(fixture_sources)
tests_unit_test_gates_etcd_LDADD = $(core_libs)
tests_unit_test_gates_identity_SOURCES = tests/unit/test_gates_identity.c $(fixture_sources)
tests_unit_test_gates_identity_LDADD = $(core_libs)
tests_unit_test_gates_pods_SOURCES = tests/unit/test_gates_pods.c $(fixture_sources)
tests_unit_test_gates_pods_LDADD = $(core_libs)
tests_unit_test_gate_images_SOURCES = tests/unit/test_gate_images.c $(fixture_sources)
tests_unit_test_gate_images_LDADD = $(core_libs)
tests_unit_test_gate_flux_SOURCES = tests/unit/test_gate_flux.c $(fixture_sources)
tests_unit_test_gate_flux_LDADD = $(core_libs)

check_PROGRAMS += tests/unit/test_join_config
TESTS += tests/unit/test_join_config
tests_unit_test_join_config_SOURCES = tests/unit/test_join_config.c $(fixture_sources)
tests_unit_test_join_config_LDADD = $(core_libs)

site_tests = tests/unit/test_gates_site tests/unit/test_gates_storage tests/unit/test_evacuation
check_PROGRAMS += $(site_tests)
TESTS += $(site_tests)
tests_unit_test_evacuation_SOURCES = tests/unit/test_evacuation.c $(fixture_sources)
tests_unit_test_evacuation_LDADD = $(core_libs)
tests_unit_test_gates_storage_SOURCES = tests/unit/test_gates_storage.c tests/unit/longhorn_fixture.h $(fixture_sources)
tests_unit_test_gates_storage_LDADD = $(core_libs)
tests_unit_test_gates_site_SOURCES = tests/unit/test_gates_site.c tests/unit/site_fixture.h $(fixture_sources)
tests_unit_test_gates_site_LDADD = $(core_libs)

talos_tests = tests/unit/test_gates_talos tests/unit/test_machine_config
check_PROGRAMS += $(talos_tests)
TESTS += $(talos_tests)
tests_unit_test_gates_talos_SOURCES = tests/unit/test_gates_talos.c tests/unit/talos_fixture.h $(fixture_sources)
tests_unit_test_gates_talos_LDADD = $(config_libs)
tests_unit_test_machine_config_SOURCES = tests/unit/test_machine_config.c $(fixture_sources)
tests_unit_test_machine_config_LDADD = $(config_libs)

verdict_tests = tests/unit/test_check tests/unit/test_verdicts tests/unit/test_limits
check_PROGRAMS += $(verdict_tests)
TESTS += $(verdict_tests)
tests_unit_test_check_LDADD = $(sim_libs)
tests_unit_test_verdicts_SOURCES = tests/unit/test_verdicts.c $(fixture_sources)
tests_unit_test_verdicts_LDADD = $(core_libs)
tests_unit_test_limits_SOURCES = tests/unit/test_limits.c $(fixture_sources)
tests_unit_test_limits_LDADD = $(core_libs)

forecast_tests = tests/unit/test_forecast tests/unit/test_placement tests/unit/test_promise \
	tests/unit/test_waves tests/unit/test_order tests/unit/test_successor tests/unit/test_outages \
	tests/unit/test_losses tests/unit/test_rook tests/unit/test_surge_plan
forecast_cases = tests/unit/forecast_cases.h tests/unit/forecast_fixture.h tests/unit/plan_fixture.h \
	$(fixture_sources)
check_PROGRAMS += $(forecast_tests) tests/bench/forecast
TESTS += $(forecast_tests)
tests_unit_test_forecast_SOURCES = tests/unit/test_forecast.c $(forecast_cases)
tests_unit_test_forecast_LDADD = $(core_libs)
tests_unit_test_placement_SOURCES = tests/unit/test_placement.c $(forecast_cases)
tests_unit_test_placement_LDADD = $(core_libs)
tests_unit_test_promise_SOURCES = tests/unit/test_promise.c tests/unit/drain_reference.c \
	tests/unit/drain_reference.h tests/unit/plan_fixture.h $(fixture_sources)
tests_unit_test_promise_LDADD = $(core_libs)
tests_unit_test_waves_SOURCES = tests/unit/test_waves.c tests/unit/drain_fixture.h $(fixture_sources)
tests_unit_test_waves_LDADD = $(core_libs)
tests_unit_test_successor_SOURCES = tests/unit/test_successor.c tests/unit/drain_fixture.h $(forecast_cases)
tests_unit_test_successor_LDADD = $(core_libs)
tests_unit_test_outages_SOURCES = tests/unit/test_outages.c $(forecast_cases)
tests_unit_test_outages_LDADD = $(core_libs)
tests_unit_test_surge_plan_SOURCES = tests/unit/test_surge_plan.c $(forecast_cases)
tests_unit_test_surge_plan_LDADD = $(core_libs)
tests_unit_test_losses_SOURCES = tests/unit/test_losses.c tests/unit/drain_fixture.h $(forecast_cases)
tests_unit_test_losses_LDADD = $(core_libs)
tests_unit_test_rook_SOURCES = tests/unit/test_rook.c tests/unit/drain_fixture.h $(forecast_cases)
tests_unit_test_rook_LDADD = $(core_libs)
tests_unit_test_order_SOURCES = tests/unit/test_order.c $(fixture_sources)
tests_unit_test_order_LDADD = $(core_libs)
tests_bench_forecast_SOURCES = tests/bench/forecast.c $(fixture_sources)
tests_bench_forecast_LDADD = $(core_libs)

SOAK += soak-promise
soak-promise: tests/unit/test_promise$(EXEEXT)
	CLUSTERS=300000 tests/unit/test_promise

check_PROGRAMS += tests/unit/test_show
TESTS += tests/unit/test_show
tests_unit_test_show_SOURCES = tests/unit/test_show.c tests/unit/show_fixture.h
tests_unit_test_show_LDADD = $(core_libs)

check_PROGRAMS += tests/unit/test_catalog tests/unit/test_target_id
TESTS += tests/unit/test_catalog tests/unit/test_target_id
tests_unit_test_catalog_LDADD = $(config_libs)
tests_unit_test_target_id_LDADD = $(core_libs)
