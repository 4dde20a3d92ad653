src_core_libcore_a_SOURCES += \
	src/core/control/action_run.c src/core/control/action_run.h \
	src/core/control/ahead.c \
	src/core/control/approval.c src/core/control/approval.h \
	src/core/control/approval_scope.c src/core/control/approval_scope.h \
	src/core/control/call_text.c src/core/control/call_text.h \
	src/core/control/catalog.c \
	src/core/control/core.c \
	src/core/control/criteria.c src/core/control/criteria.h \
	src/core/control/deadline.c src/core/control/deadline.h \
	src/core/control/decision.c src/core/control/decision.h \
	src/core/control/downtime.c src/core/control/downtime.h \
	src/core/control/ending.c src/core/control/ending.h \
	src/core/control/lease.c src/core/control/lease.h \
	src/core/control/log.c src/core/control/log.h \
	src/core/control/outages.c src/core/control/outages.h \
	src/core/control/pins.c src/core/control/pins.h \
	src/core/control/plan_cache.c src/core/control/plan_cache.h \
	src/core/control/proposal.c src/core/control/proposal.h \
	src/core/control/readiness.c src/core/control/readiness.h \
	src/core/control/reload.c src/core/control/reload.h \
	src/core/control/request.c src/core/control/request.h \
	src/core/control/rest.c src/core/control/rest.h \
	src/core/control/reuse.c src/core/control/reuse.h \
	src/core/control/rollback.c src/core/control/rollback.h \
	src/core/control/runner.c src/core/control/runner.h \
	src/core/control/setting.c src/core/control/setting.h \
	src/core/control/silence.c src/core/control/silence.h \
	src/core/control/skip.c src/core/control/skip.h \
	src/core/control/staging.c src/core/control/staging.h \
	src/core/control/state.c src/core/control/state.h \
	src/core/control/stops.c src/core/control/stops.h \
	src/core/control/subscriptions.c \
	src/core/control/terminations.c src/core/control/terminations.h \
	src/core/control/verb.c \
	src/core/control/wording.c src/core/control/wording.h
