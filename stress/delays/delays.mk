# The stress build: the library with seeded delays at its race windows, and lull-stress linked to that.

TOOLS += $(BUILD)/lull-stress-delayed
FLAGS.stress/delays := -DLULL_STRESS_BUILD

DELAYED_OBJECTS := $(patsubst %.c,$(BUILD)/obj/delayed/%.o,$(SOURCES))
DELAYS := $(call objects,stress/delays/delays.c)
PRETEND_CORES := -Wl,--wrap=lull_cores_count

# With no tail calls, a return address names its call site.
$(BUILD)/obj/delayed/%.o: %.c $(BUILD)/flags | $(TOOLCHAIN)
	@echo "CC $@"
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) $(OWN_FLAGS) -DLULL_STRESS_BUILD -g -fno-optimize-sibling-calls -MMD -MP -c $< -o $@

$(BUILD)/lull-stress-delayed: $(DELAYS) $(DELAYED_OBJECTS) $(BUILD)/sources
	@echo "LD $@"
	@$(LINK) $(PRETEND_CORES)
