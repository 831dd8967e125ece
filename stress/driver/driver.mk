# lull-stress. docs/testing.md gives the method.

TOOLS += $(BUILD)/lull-stress
DRIVER_MAIN := $(call objects,stress/driver/main.c)
DRIVER := $(filter-out $(DRIVER_MAIN),$(call objects,$(wildcard stress/driver/*.c stress/driver/scenarios/*.c)))

$(BUILD)/lull-stress: $(DRIVER_MAIN) $(DRIVER) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

$(BUILD)/lull-stress-delayed: $(DRIVER_MAIN) $(DRIVER)
