TOOLS += $(BUILD)/bench/counted
.PHONY: bench-counted

$(BUILD)/bench/counted: $(call objects,bench/counted/bench.c) $(LIBRARY) ; $(LINK)

bench-counted: $(BUILD)/bench/counted ## time the cycle collector, beside PHP's if php is on PATH
	@$(RUN) $< $(if $(shell command -v php),bench/counted/post.php)
