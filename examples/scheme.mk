# The Scheme interpreter. docs/scheme.md describes it.

EXAMPLES += $(BUILD)/examples/scheme
CHECKS += scheme-test
.PHONY: scheme-test

$(BUILD)/examples/scheme: $(call objects,$(wildcard examples/scheme/*.c)) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

$(call objects,examples/scheme/main.c): examples/scheme/prelude.scm

scheme-test: ## run the Scheme programs on all four collectors, plain and under ThreadSanitizer
	@$(MAKE) $(JOBS) VARIANT= build/examples/scheme
	@$(MAKE) $(JOBS) VARIANT=tsan build/tsan/examples/scheme
	@examples/scheme/tests/run build/examples/scheme 100
	@examples/scheme/tests/run build/tsan/examples/scheme 2000
