# The Criterion suites: one program for each top folder of the library, and one for the tools.

PACKAGES += libcriterion-dev
CHECKS += test-debug planted
.PHONY: test suites suite test-debug planted

ALL_SUITES := $(LIBRARY_FOLDERS) tools
# Criterion maps its arena where ThreadSanitizer's layout for arm64 allows no program memory.
TSAN_SUITES := $(filter-out aarch64,$(shell uname -m))
SUITE ?= $(ALL_SUITES)
SUPPORT := $(call objects,$(wildcard tests/support/*.c))

ifneq ($(filter-out $(ALL_SUITES),$(SUITE)),)
  $(error SUITE=$(SUITE) is unknown: use one of $(ALL_SUITES))
endif

# A folder named programs holds what the tests start, and is no part of a suite.
suite_folders = $(filter-out %/programs/.,$(wildcard tests/$(1)/. tests/$(1)/*/.))
define suite_rule
$(BUILD)/tests/$(1): $(call objects,$(wildcard $(patsubst %/.,%/*.c,$(call suite_folders,$(1))))) $(SUPPORT) $(LIBRARY) \
    $(call suite_folders,$(1))
	@echo "LD $$@"
	@$$(LINK) -lcriterion
endef
$(foreach name,$(ALL_SUITES) planted,$(eval $(call suite_rule,$(name))))

# Where the tests' own code is not the point, it is compiled quickly.
$(BUILD)/obj/tests/%.o: ROLE_FLAGS += $(if $(filter tsan asan arm64,$(VARIANT)),-O1 -g1)

# To save time, the sanitizers get the default collector. The stress runs all four under ThreadSanitizer.
test: ## run every suite plain, under ThreadSanitizer and under ASan+UBSan, then the other checks
	@$(MAKE) suite VARIANT=
	@$(if $(TSAN_SUITES),$(MAKE) suite VARIANT=tsan FILTER='*/!(*__concurrent_full|*__stopping_*)',echo 'SKIP the suites under ThreadSanitizer: see docs/models.md')
	@$(MAKE) suite VARIANT=asan FILTER='*/!(*__concurrent_full|*__stopping_*)'
	@for check in $(CHECKS); do $(MAKE) $$check || exit; done
	@echo 'All tests passed.'

suites: $(SUITE:%=$(BUILD)/tests/%)
	@:

suite: ## run the suites in one variant: make suite SUITE=stats VARIANT=tsan FILTER='name/*'
	@$(MAKE) $(JOBS) --output-sync=target $(SUITE:%=run-suite-%)

run-suite-%: $(BUILD)/tests/% FORCE
	@echo "TEST $<"
	@tests/support/run $(RUN) $< $(if $(FILTER),--filter $(call quote,$(FILTER)))

test-debug: ## run the suites on the default collector, and a short stress, with the library's assertions on
	@$(MAKE) suite VARIANT=debug FILTER='*/!(*__concurrent_full|*__stopping_*)'
	@$(MAKE) $(JOBS) VARIANT=debug build/debug/lull-stress
	@echo 'STRESS build/debug/lull-stress'
	@build/debug/lull-stress --seed $(or $(SEED),1) --duration 4s > /dev/null

planted: ## prove that a race, undefined behaviour, a leak or a hang fails a suite
	@$(MAKE) $(JOBS) VARIANT=tsan build/tsan/tests/planted
	@$(MAKE) $(JOBS) VARIANT=asan build/asan/tests/planted
	@tests/planted/check $(RUN)
