# The finalizer tests run a libuv loop, and the event tests read the trace of a program that never tidies up.

PACKAGES += libjansson-dev libuv1-dev
$(BUILD)/tests/threads: private LDLIBS += -ljansson -luv

$(BUILD)/tests/threads: | $(BUILD)/tests/untidy
$(BUILD)/tests/untidy: $(call objects,tests/threads/programs/untidy.c) $(LIBRARY)
	@$(LINK)
