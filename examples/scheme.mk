# The Scheme interpreter. docs/scheme.md describes it.

EXAMPLES += $(BUILD)/examples/scheme
CHECKS += scheme-test scheme-proof
.PHONY: scheme-test scheme-proof

$(BUILD)/examples/scheme: $(call objects,$(wildcard examples/scheme/*.c)) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

$(call objects,examples/scheme/main.c): examples/scheme/prelude.scm

scheme-test: ## run the Scheme programs on all four collectors, plain and under ThreadSanitizer
	@$(MAKE) $(JOBS) VARIANT= build/examples/scheme
	@$(MAKE) $(JOBS) VARIANT=tsan build/tsan/examples/scheme
	@examples/scheme/tests/run build/examples/scheme 100
	@examples/scheme/tests/run build/tsan/examples/scheme 2000

SCHEME_PROOF_OBJECTS := $(patsubst %.c,$(BUILD)/obj/proof/%.o,$(wildcard examples/scheme/*.c))

$(SCHEME_PROOF_OBJECTS): $(BUILD)/obj/proof/%.o: %.c examples/scheme/prelude.scm $(BUILD)/flags | $(TOOLCHAIN)
	@echo "CC $@"
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) $(ROLE_FLAGS) -include examples/scheme/proof/sites.h -MMD -MP -c $< -o $@

$(BUILD)/examples/scheme-proof: $(SCHEME_PROOF_OBJECTS) $(call objects,examples/scheme/proof/sites.c) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

scheme-proof: ## take out each barrier and root of the Scheme interpreter in turn; the verifier must name it
	@$(MAKE) $(JOBS) VARIANT= build/examples/scheme-proof
	@examples/scheme/proof/run build/examples/scheme-proof 'verify=on stress=100'
