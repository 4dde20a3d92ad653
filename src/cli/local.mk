bin_PROGRAMS += pitwall
pitwall_SOURCES =
pitwall_LDADD = $(pitwall_libs)
