src_core_libcore_a_SOURCES += \
	src/core/spec/action.h \
	src/core/spec/catalog.c src/core/spec/catalog.h \
	src/core/spec/consent.c src/core/spec/consent.h \
	src/core/spec/distro.h \
	src/core/spec/edits.c src/core/spec/edits.h \
	src/core/spec/effect.c src/core/spec/effect.h \
	src/core/spec/evacuation.c src/core/spec/evacuation.h \
	src/core/spec/forecast.c src/core/spec/forecast.h \
	src/core/spec/gate.c src/core/spec/gate.h \
	src/core/spec/lines.c src/core/spec/lines.h \
	src/core/spec/loss.c src/core/spec/loss.h \
	src/core/spec/process_id.c src/core/spec/process_id.h \
	src/core/spec/question.h \
	src/core/spec/rke2.c src/core/spec/rke2.h \
	src/core/spec/rke2_options.c src/core/spec/rke2_options.h \
	src/core/spec/site.h \
	src/core/spec/sizes.h \
	src/core/spec/state.c src/core/spec/state.h \
	src/core/spec/subscription.c src/core/spec/subscription.h \
	src/core/spec/target_id.c src/core/spec/target_id.h \
	src/core/spec/window.c src/core/spec/window.h
