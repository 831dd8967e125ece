TOOLS += $(BUILD)/bench/snapshot
.PHONY: bench-snapshot

$(BUILD)/bench/snapshot: $(call objects,bench/snapshot/bench.c) $(LIBRARY) ; $(LINK)

bench-snapshot: $(BUILD)/bench/snapshot ## time a heap snapshot of up to 10,000,000 objects, and measure its extra memory
	@$(RUN) $<
