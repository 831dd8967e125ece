EXAMPLES += $(BUILD)/examples/demo
.PHONY: run

run: ## run a multithreaded workload for a few seconds, with live progress and a summary
	@$(MAKE) $(JOBS) --silent $(BUILD)/examples/demo
	@$(RUN) $(BUILD)/examples/demo
