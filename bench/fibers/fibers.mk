TOOLS += $(BUILD)/bench/fibers
.PHONY: bench-fibers

$(BUILD)/bench/fibers: $(call objects,bench/fibers/bench.c) $(LIBRARY) ; $(LINK)

bench-fibers: $(BUILD)/bench/fibers ## time the pause with no parked fiber and with 100,000
	@$(RUN) $<
