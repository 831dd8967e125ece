TOOLS += $(BUILD)/stress/bench-weak
.PHONY: bench-weak

$(BUILD)/stress/bench-weak: $(call objects,$(wildcard stress/weak/*.c)) $(LIBRARY) ; $(LINK)

bench-weak: $(BUILD)/stress/bench-weak ## measure weak references, weak tables, handles and finalizers, up to a million
	@$(RUN) $<
