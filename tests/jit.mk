# What a compiler or another language gets from the shared library alone.

CHECKS += test-jit
.PHONY: test-jit

$(BUILD)/tests/foreign: $(call objects,tests/jit/programs/foreign.c) $(BUILD)/liblull.so
	@$(LINK) -L$(BUILD) -llull -Wl,-rpath,'$$ORIGIN/..'

test-jit: $(BUILD)/tests/foreign ## check the run-time constants, and that every inline call is exported
	@for mode in concurrent stop_the_world; do for generational in on off; do \
	  LULL_SETTINGS="mode=$$mode generational=$$generational" timeout 60 $(RUN) $< || exit; done; done
	@calls=$$(sed -n 's/^LULL_INLINE [^(]*\(lull_[a-z_]*\)(.*/\1/p' include/lull/*.h) && test -n "$$calls" && \
	  for call in $$calls; do nm -D --defined-only $(BUILD)/liblull.so | grep -q " T $$call\b" || \
	  { echo "$$call has no exported twin"; exit 1; }; done
