# Line coverage of the library, over the suites, the stress and the injected failures.

.PHONY: coverage

ifeq ($(VARIANT),coverage)
VARIANT_CFLAGS := -Og --coverage -fprofile-update=atomic -DUNDER_COVERAGE=1
VARIANT_LDFLAGS := --coverage
endif

coverage: ## measure the library's line coverage; the lines never run go to build/coverage/missed.txt
	@$(MAKE) $(JOBS) VARIANT=coverage build/coverage/lull-stress build/coverage/lull-stress-delayed
	@find build/coverage -name '*.gcda' -delete
	@$(MAKE) VARIANT=coverage suite
	@$(MAKE) VARIANT=coverage faults
	build/coverage/lull-stress --seed 1 --duration 10 > /dev/null
	build/coverage/lull-stress-delayed --seed 1 --duration 10 --settings verify=on > /dev/null
	@stress/coverage/report build/coverage $(LIBRARY_FOLDERS) include
