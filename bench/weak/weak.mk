TOOLS += $(BUILD)/bench/weak
.PHONY: bench-weak

$(BUILD)/bench/weak: $(call objects,$(wildcard bench/weak/*.c)) $(LIBRARY) ; $(LINK)

bench-weak: $(BUILD)/bench/weak ## measure weak references, weak tables, handles and finalizers, up to a million
	@$(RUN) $<
