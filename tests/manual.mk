# The manual is held to the code.

CHECKS += manual-check
.PHONY: manual-check

manual-check: ## compile and run the code in the docs, and check the reference and the links
	@$(MAKE) $(JOBS) all
	@tests/manual/code $(BUILD)
	@tests/manual/names
