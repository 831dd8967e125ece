# Real programs, on Boehm and through lull-run.

TOOLS += $(BUILD)/bench/programs/compare
.PHONY: bench-programs

$(BUILD)/bench/programs/compare: $(call objects,bench/programs/main.c tools/lab/util.c) $(LIBRARY)
	@$(LINK)

$(BUILD)/bench/programs/probe.so: bench/programs/probe.c
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -shared -fPIC -o $@ $< -lgc

bench-programs: ## run Guile, ECL, Neko and w3m on Boehm and through lull-run; RUNS=3
	@.ci/deps ecl guile-3.0 neko w3m
	@$(MAKE) -s $(JOBS) all $(addprefix $(BUILD)/bench/programs/,compare probe.so)
	@cp bench/programs/workloads/* $(BUILD)/bench/programs
	@cd $(BUILD)/bench/programs && XDG_CACHE_HOME="$$PWD" ./compare ../.. $(call quote,$(RUNS))
