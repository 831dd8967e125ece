# lull-stress. docs/testing.md gives the method.

TOOLS += $(BUILD)/lull-stress
DRIVER_MAIN := $(call objects,stress/driver/main.c)
DRIVER := $(filter-out $(DRIVER_MAIN),$(call objects,$(wildcard stress/driver/*.c stress/driver/scenarios/*.c)))

$(BUILD)/lull-stress: $(DRIVER_MAIN) $(DRIVER) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

$(BUILD)/lull-stress-delayed: $(DRIVER_MAIN) $(DRIVER)

CHECKS += stress faults
.PHONY: stress stress-programs soak

stress-programs:
	@$(MAKE) $(JOBS) VARIANT= build/lull-stress build/lull-stress-delayed
	@$(MAKE) $(JOBS) VARIANT=tsan build/tsan/lull-stress

stress: stress-programs ## run a short seeded stress: plain, delayed, verified and under ThreadSanitizer
	@stress/driver/soak 40 $(or $(SEED),1)

soak: stress-programs ## the same for DURATION, by default 30min, with a SEED from the clock unless one is given
	@stress/driver/soak $(call quote,$(or $(DURATION),30min)) $(SEED)
