AC_PREREQ([2.69])
AC_INIT([pitwall], [0.1.0])
AC_CONFIG_SRCDIR([src/core/core.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar no-define -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_SYS_LARGEFILE
AC_SUBST([ARFLAGS], [cr])

m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is needed: ./bootstrap build installs it])])
PKG_CHECK_MODULES([NCURSES], [ncursesw])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.87.0])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([SSH2], [libssh2])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([UV], [libuv])
PKG_CHECK_MODULES([EXPAT], [expat])
PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c])
PKG_CHECK_MODULES([OPENSSL], [libssl libcrypto])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

# A release carries the generated code, so only a clone runs this.
AM_MISSING_PROG([PROTOC_C], [protoc-c])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AC_ARG_ENABLE([sanitize], [AS_HELP_STRING([--enable-sanitize], [build with ASan and UBSan])])

user_CFLAGS=$CFLAGS
for flag in -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers; do
	AC_MSG_CHECKING([whether $CC accepts $flag])
	CFLAGS="$user_CFLAGS -Werror $flag"
	AC_COMPILE_IFELSE([AC_LANG_SOURCE([[extern int probe;]])],
		[AC_MSG_RESULT([yes]); WARN_CFLAGS="$WARN_CFLAGS $flag"], [AC_MSG_RESULT([no])])
done
CFLAGS=$user_CFLAGS
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AS_IF([test "$enable_sanitize" = yes],
	[SANITIZE_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([WARN_CFLAGS])
AC_SUBST([SANITIZE_FLAGS])

# A program that is not installed finds runbooks and themes through a link beside it.
AC_CONFIG_COMMANDS([data-links], [
	$MKDIR_P tests/unit
	rm -f pitwall-data tests/unit/pitwall-data
	ln -s "$srcdir" pitwall-data
	ln -s ../../pitwall-data tests/unit/pitwall-data])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
