noinst_LIBRARIES += src/config/libconfig.a
src_config_libconfig_a_SOURCES = \
	src/config/config.h \
	src/config/data.c src/config/data.h \
	src/config/digest.c \
	src/config/machine.c src/config/machine.h \
	src/config/replacement.c src/config/replacement.h \
	src/config/runbook.c src/config/runbook.h \
	src/config/values.c src/config/values.h \
	src/config/window.c \
	src/config/yaml.c src/config/yaml.h src/config/yaml_read.c
