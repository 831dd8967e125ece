# Boehm's interface, through lull-run.

PACKAGES += binutils ecl guile-3.0 gzip
CHECKS += boehm-check
.PHONY: boehm-check

$(BUILD)/tests/boehm/cases: $(call objects,$(wildcard tests/boehm/programs/*.c))
	@echo "LD $@"
	@mkdir -p $(@D) && $(CC) $(ALL_LDFLAGS) -o $@ $^ -lgc

$(BUILD)/tests/boehm/libplugin.so: tests/boehm/plugin/plugin.c
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -shared -fPIC -o $@ $<

boehm-check: ## run the cases of Boehm's interface on both collectors, and Guile and ECL through lull-run
	@$(MAKE) $(JOBS) VARIANT= all build/lull-lab build/tests/boehm/cases build/tests/boehm/libplugin.so
	@tests/boehm/check build
