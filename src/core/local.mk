noinst_LIBRARIES += src/core/libcore.a
src_core_libcore_a_SOURCES = \
	src/core/action.c \
	src/core/action.h \
	src/core/actions/command.c \
	src/core/actions/cordon.c \
	src/core/actions/drain.c \
	src/core/actions/etcd.c \
	src/core/actions/images.c \
	src/core/actions/node.c \
	src/core/actions/power.c \
	src/core/actions/service.c \
	src/core/actions/successor.c \
	src/core/actions/occupancy.c \
	src/core/actions/vacate.c \
	src/core/actions/waves.c \
	src/core/banner.c \
	src/core/catalog.c \
	src/core/catalog.h \
	src/core/check.c src/core/check.h \
	src/core/console.h \
	src/core/critical.c src/core/critical.h \
	src/core/secrets.c src/core/secrets.h \
	src/core/census.c src/core/census.h \
	src/core/core.c \
	src/core/criteria.c src/core/criteria.h \
	src/core/deadline.c \
	src/core/presence.c \
	src/core/reuse.c \
	src/core/core.h \
	src/core/decision.c \
	src/core/doubt.c src/core/doubt.h \
	src/core/effect.c \
	src/core/effect.h \
	src/core/facts.h \
	src/core/facts_images.h \
	src/core/facts_kube.h \
	src/core/facts_machine.h \
	src/core/facts_talos.h \
	src/core/fold.c src/core/fold.h src/core/fold_task.c \
	src/core/gate.c \
	src/core/gate.h \
	src/core/images.c \
	src/core/images.h \
	src/core/judge.c \
	src/core/judge.h \
	src/core/lease.c \
	src/core/losses.c src/core/losses.h \
	src/core/workloads.c src/core/workloads.h \
	src/core/log.c \
	src/core/log.h \
	src/core/no_return.c src/core/no_return.h \
	src/core/panes.h \
	src/core/pins.c \
	src/core/proposal.c \
	src/core/record.c \
	src/core/record.h \
	src/core/request.c \
	src/core/verb.c \
	src/core/request.h \
	src/core/rollback.c \
	src/core/run.c \
	src/core/run.h \
	src/core/runner.c \
	src/core/scene.c \
	src/core/scene.h \
	src/core/staging.c \
	src/core/staging.h \
	src/core/state.h \
	src/core/steps.c \
	src/core/store.c \
	src/core/store.h \
	src/core/task.c \
	src/core/view.c \
	src/core/view.h \
	src/core/wants.c \
	src/core/window.h

include src/core/forecast/local.mk
include src/core/gates/local.mk
include src/core/show/local.mk
include src/core/talos/local.mk

verdict_tests = tests/unit/test_check tests/unit/test_verdicts tests/unit/test_limits
check_PROGRAMS += $(verdict_tests)
TESTS += $(verdict_tests)
tests_unit_test_check_LDADD = $(sim_libs)
tests_unit_test_verdicts_SOURCES = tests/unit/test_verdicts.c $(stage_sources)
tests_unit_test_verdicts_LDADD = $(core_libs)
tests_unit_test_limits_SOURCES = tests/unit/test_limits.c $(stage_sources)
tests_unit_test_limits_LDADD = $(core_libs)
