noinst_LIBRARIES += src/config/libconfig.a
src_config_libconfig_a_SOURCES = \
	src/config/config.h \
	src/config/data.c src/config/data.h \
	src/config/yaml.c src/config/yaml.h src/config/yaml_read.c
