src_core_libcore_a_SOURCES += \
	src/core/forecast/budgets.c \
	src/core/forecast/crowd.c \
	src/core/forecast/evacuate.c \
	src/core/forecast/explain.c \
	src/core/forecast/forecast.c src/core/forecast/forecast.h \
	src/core/forecast/joiner.c \
	src/core/forecast/last_pod.c \
	src/core/forecast/webhooks.c src/core/forecast/webhooks.h \
	src/core/forecast/obstacles.c \
	src/core/forecast/outlook.c src/core/forecast/outlook.h \
	src/core/forecast/place.c \
	src/core/forecast/siege.c \
	src/core/forecast/spread.c \
	src/core/forecast/ties.c \
	src/core/forecast/trip.c \
	src/core/forecast/waves.c \
	src/core/forecast/world.c src/core/forecast/world.h \
	src/core/gates/drain_forecast.c \
	src/core/order.c src/core/order.h

forecast_tests = tests/unit/test_forecast tests/unit/test_placement tests/unit/test_promise \
	tests/unit/test_waves tests/unit/test_order tests/unit/test_successor tests/unit/test_losses
forecast_cases = tests/unit/forecast_cases.h tests/unit/outlook_stage.h $(stage_sources)
check_PROGRAMS += $(forecast_tests) tests/bench/forecast
TESTS += $(forecast_tests)
tests_unit_test_forecast_SOURCES = tests/unit/test_forecast.c $(forecast_cases)
tests_unit_test_forecast_LDADD = $(core_libs)
tests_unit_test_placement_SOURCES = tests/unit/test_placement.c $(forecast_cases)
tests_unit_test_placement_LDADD = $(core_libs)
tests_unit_test_promise_SOURCES = tests/unit/test_promise.c tests/unit/drain_model.c tests/unit/drain_model.h \
	tests/unit/outlook_stage.h $(stage_sources)
tests_unit_test_promise_LDADD = $(core_libs)
tests_unit_test_waves_SOURCES = tests/unit/test_waves.c tests/unit/drain_stage.h $(stage_sources)
tests_unit_test_waves_LDADD = $(core_libs)
tests_unit_test_successor_SOURCES = tests/unit/test_successor.c tests/unit/drain_stage.h $(forecast_cases)
tests_unit_test_successor_LDADD = $(core_libs)
tests_unit_test_losses_SOURCES = tests/unit/test_losses.c tests/unit/drain_stage.h $(forecast_cases)
tests_unit_test_losses_LDADD = $(core_libs)
tests_unit_test_order_SOURCES = tests/unit/test_order.c $(stage_sources)
tests_unit_test_order_LDADD = $(core_libs)
tests_bench_forecast_SOURCES = tests/bench/forecast.c $(stage_sources)
tests_bench_forecast_LDADD = $(core_libs)

SOAK += soak-promise
soak-promise: tests/unit/test_promise$(EXEEXT)
	CLUSTERS=300000 tests/unit/test_promise
