# Lint leaves a stamp for each file that passes, so it reads again only what has changed.

PACKAGES += clang clang-format clang-tidy shellcheck
.PHONY: lint lint-files lint-tree format

LINTED := .ci $(CODE_FOLDERS)
FILES ?= $(sort $(shell find $(LINTED) -name '*.[ch]' -o -name '*.[ch]pp'; grep -rlE '^.!(/usr)?/bin/(env )?(ba)?sh' $(LINTED)))
LINT_FLAGS = $(LANGUAGE) $(WARNINGS) -Werror $(OWN_FLAGS)
GCC_WARNINGS := -Wduplicated-cond -Wduplicated-branches -Wlogical-op
# A model is a struct of shared fields, and its main lets an exception end the run.
CXX_UNCHECKED := '-clang-analyzer-*,-misc-non-private-member-variables-in-classes,-bugprone-exception-escape'
# The analyzer would be nine tenths of lint's time with its own budget of paths, which NODES=225000 gives.
NODES ?= $(if $(filter $(SOURCES),$<),15000,2000)
ANALYZER_BUDGET = -Xclang -analyzer-config -Xclang max-nodes=$(NODES)
CLANG_WARNINGS := -Wshorten-64-to-32 -Wconditional-uninitialized

lint: ## run clang-format, clang-tidy, gcc and clang with -Werror, and shellcheck, and check the layers; FILES='a.c b.c' for a few
	@$(MAKE) $(JOBS) --keep-going --output-sync=target lint-files

lint-files: $(if $(filter file,$(origin FILES)),lint-tree) $(FILES:%=build/lint/%.ok)
	@echo 'Lint passed.'

lint-tree: ## the part of lint that checks the layers, and that the mutants and models still fit the code
	@stress/mutants/run --check
	@stress/models/check-mirrors $(wildcard $(addprefix stress/models/*.,pml pmh cpp hpp))
	@tests/layers/planted
	@tests/layers/check '$(LAYERS)' $(CODE_FOLDERS)

# gcc compiles in full because its best warnings come from the optimiser. clang reads the debug code.
build/lint/%.c.ok: %.c .clang-format $(wildcard .clang-tidy tests/.clang-tidy) tests/lint.mk
	@echo "LINT $<"; mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@gcc $(LINT_FLAGS) $(GCC_WARNINGS) -O2 -MMD -MP -MT $@ -MF $@.d -S $< -o /dev/null
	@clang $(LINT_FLAGS) $(CLANG_WARNINGS) -DLULL_DEBUG -fsyntax-only $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(OWN_FLAGS) $(ANALYZER_BUDGET) -DLULL_DEBUG -fno-caret-diagnostics
	@touch $@

# clang-tidy reads a header with each file that includes it.
build/lint/%.h.ok: %.h .clang-format
	@echo "LINT $<"; mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@touch $@

# The Relacy models. The analyzer is left out: it would spend minutes inside Relacy's scheduler.
build/lint/%.cpp.ok: %.cpp .clang-format .clang-tidy tests/lint.mk
	@echo "LINT $<"; mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@g++ $(CXX_LANGUAGE) -Wall -Wextra -Wshadow -Werror -MMD -MP -MT $@ -MF $@.d -fsyntax-only $<
	@clang-tidy --quiet --checks=$(CXX_UNCHECKED) $< -- $(CXX_LANGUAGE) -fno-caret-diagnostics
	@touch $@

build/lint/%.hpp.ok: %.hpp .clang-format
	@echo "LINT $<"; mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@touch $@

build/lint/%.ok: %
	@echo "LINT $<"; mkdir -p $(@D)
	@shellcheck $<
	@touch $@

format: ## format the C files in place; FILES='a.c b.c' for a few
	@clang-format -i $(filter %.c %.h %.cpp %.hpp,$(FILES))

-include $(if $(wildcard build/lint),$(shell find build/lint -name '*.d'))
