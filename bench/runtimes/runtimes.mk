TOOLS += $(BUILD)/bench/runtimes
.PHONY: bench-runtimes

$(BUILD)/bench/runtimes: $(call objects,$(wildcard bench/runtimes/*.c)) $(LIBRARY) ; $(LINK)

bench-runtimes: $(BUILD)/bench/runtimes ## measure what interpreters do most: interning, finalizers, weak keys, appending, coroutines
	@$(RUN) $<
