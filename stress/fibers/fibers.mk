TOOLS += $(BUILD)/stress/bench-fibers
.PHONY: bench-fibers

$(BUILD)/stress/bench-fibers: $(call objects,stress/fibers/bench.c) $(LIBRARY) ; $(LINK)

bench-fibers: $(BUILD)/stress/bench-fibers ## time the pause with no parked fiber and with 100,000
	@$(RUN) $<
