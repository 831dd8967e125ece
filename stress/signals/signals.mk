# The stress of stops by signal. docs/testing.md describes it.

CHECKS += stress-signals
.PHONY: stress-signals

SIGNALS_OBJECTS := $(call objects,stress/signals/main.c) $(patsubst %.c,$(BUILD)/obj/led/%.o,$(BOEHM_SOURCES))

$(BUILD)/stress/signals: $(SIGNALS_OBJECTS) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

$(BUILD)/stress/signals-delayed: $(SIGNALS_OBJECTS) $(DELAYED_OBJECTS)
	@echo "LD $@"
	@$(LINK)

# One arena makes every thread share malloc's lock.
stress-signals: ## stress stops by signal: plain, delayed, verified and under both sanitizers; SECONDS=2 for each
	@$(MAKE) $(JOBS) VARIANT= build/stress/signals build/stress/signals-delayed
	@$(MAKE) $(JOBS) VARIANT=tsan build/tsan/stress/signals
	@$(MAKE) $(JOBS) VARIANT=asan build/asan/stress/signals
	@set -e; for run in build/stress/signals build/stress/signals-delayed 'LULL_SETTINGS=verify=on build/stress/signals' \
	  build/tsan/stress/signals build/asan/stress/signals; do \
	  echo "STRESS $$run"; env MALLOC_ARENA_MAX=1 $$run $(or $(SECONDS),2) $(or $(SEED),1); \
	done
