# The first program, which the README shows, and the libuv loop.

PACKAGES += libuv1-dev
EXAMPLES += $(BUILD)/examples/first $(BUILD)/examples/libuv
CHECKS += examples-check
.PHONY: examples-check

$(BUILD)/examples/libuv: private LDLIBS += -luv

examples-check: ## run the first example and the libuv loop on all four collectors
	@$(MAKE) $(JOBS) $(BUILD)/examples/first $(BUILD)/examples/libuv
	@set -e; for mode in concurrent stop_the_world; do for generational in on off; do \
	  export LULL_SETTINGS="mode=$$mode generational=$$generational"; echo "RUN $$LULL_SETTINGS"; \
	  timeout 60 $(RUN) $(BUILD)/examples/first > $(BUILD)/examples/output; \
	  timeout 60 $(RUN) $(BUILD)/examples/libuv >> $(BUILD)/examples/output; \
	  grep -F 'sums to 49995000.' $(BUILD)/examples/output; \
	  grep -F 'closed 5000 of 5000 timers' $(BUILD)/examples/output; \
	done; done
