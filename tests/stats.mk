# The stats suite reads what the library writes with a JSON parser that is not its own.

PACKAGES += libjansson-dev
$(BUILD)/tests/stats: private LDLIBS += -ljansson

$(BUILD)/tests/stats: | $(BUILD)/tests/untidy
$(BUILD)/tests/untidy: $(call objects,tests/stats/programs/untidy.c) $(LIBRARY)
	@$(LINK)
