# Man pages come from the program's own tables and from the manual, so neither can drift.
nodist_man_MANS = pitwall.1 pitwall-window.5 pitwall-runbooks.5 pitwall-console.7 pitwall-gates.7
CLEANFILES += $(nodist_man_MANS)
to_man = $(AWK) -f $(srcdir)/build-aux/man.awk -v page=$@ -v version=$(VERSION) \
	-v date=$$(date -u -d "@$${SOURCE_DATE_EPOCH:-$$(date +%s)}" +%F)

pitwall.1: pitwall$(EXEEXT) build-aux/man.awk
	$(AM_V_GEN)text=$$(./pitwall$(EXEEXT) --manual) && printf '%s\n' "$$text" | $(to_man) >$@
pitwall-%.5: doc/%.md build-aux/man.awk
	$(AM_V_GEN)$(to_man) $< >$@
pitwall-%.7: doc/%.md build-aux/man.awk
	$(AM_V_GEN)$(to_man) $< >$@

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
bashcompletion_DATA = build-aux/completion/pitwall
zshcompletion_DATA = build-aux/completion/_pitwall
fishcompletion_DATA = build-aux/completion/pitwall.fish

SOAK += soak-debian
soak-debian:
	$(srcdir)/build-aux/in-debian trixie ./bootstrap unit

.PHONY: deb
deb: dist
	$(srcdir)/build-aux/deb $(distdir).tar.gz
