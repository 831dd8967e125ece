TOOLS += $(BUILD)/stress/bench-counted
.PHONY: bench-counted

$(BUILD)/stress/bench-counted: $(call objects,stress/counted/bench.c) $(LIBRARY) ; $(LINK)

bench-counted: $(BUILD)/stress/bench-counted ## time the cycle collector, beside PHP's if php is on PATH
	@$(RUN) $< $(if $(shell command -v php),stress/counted/post.php)
