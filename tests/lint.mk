# Lint leaves a stamp for each file that passes, so it reads again only what has changed.

PACKAGES += clang clang-format clang-tidy shellcheck
.PHONY: lint lint-files format

LINTED := $(wildcard .ci core examples include safepoint stats stress tests threads)
FILES ?= $(sort $(shell find $(LINTED) -name '*.[ch]'; grep -rlE '^.!(/usr)?/bin/(env )?(ba)?sh' $(LINTED)))
LINT_FLAGS = $(LANGUAGE) $(WARNINGS) -Werror $(OWN_FLAGS)
GCC_WARNINGS := -Wduplicated-cond -Wduplicated-branches -Wlogical-op
CLANG_WARNINGS := -Wshorten-64-to-32 -Wconditional-uninitialized

lint: ## run clang-format, clang-tidy, gcc and clang with -Werror, and shellcheck; FILES='a.c b.c' for a few
	@$(MAKE) $(JOBS) --keep-going --output-sync=target lint-files

lint-files: $(FILES:%=build/lint/%.ok)
	@echo 'Lint passed.'

# gcc compiles in full because its best warnings come from the optimiser. clang reads the debug code.
build/lint/%.c.ok: %.c .clang-format $(wildcard .clang-tidy tests/.clang-tidy) tests/lint.mk
	@echo "LINT $<"; mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@gcc $(LINT_FLAGS) $(GCC_WARNINGS) -O2 -MMD -MP -MT $@ -MF $@.d -S $< -o /dev/null
	@clang $(LINT_FLAGS) $(CLANG_WARNINGS) -DLULL_DEBUG -fsyntax-only $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(OWN_FLAGS) -DLULL_DEBUG -fno-caret-diagnostics
	@touch $@

# clang-tidy reads a header with each file that includes it.
build/lint/%.h.ok: %.h .clang-format
	@echo "LINT $<"; mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@touch $@

build/lint/%.ok: %
	@echo "LINT $<"; mkdir -p $(@D)
	@shellcheck $<
	@touch $@

format: ## format the C files in place; FILES='a.c b.c' for a few
	@clang-format -i $(filter %.c %.h,$(FILES))

-include $(if $(wildcard build/lint),$(shell find build/lint -name '*.d'))
