.PHONY: mutants

mutants: ## plant faults in the collector one at a time, and catch each; MUTANT=name for one
	@stress/mutants/run $(or $(SEED),1) $(MUTANT)
