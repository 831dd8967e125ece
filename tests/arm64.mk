# VARIANT=arm64 cross-compiles on Debian and runs under qemu. On an arm64 machine, use the other variants.

.PHONY: test-arm64
test-arm64: ## cross-build, then run the suites and a short stress under qemu with 4, 16 and 64 KiB pages; QUICK=1 for fewer
	@$(MAKE) VARIANT=arm64 deps
	@$(MAKE) VARIANT=arm64 $(JOBS) --output-sync=target arm64-runs
	@echo 'All arm64 tests passed.'

ifeq ($(VARIANT),arm64)
PACKAGES += gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

SYSROOT := build/arm64/sysroot
SYSROOT_LIBS := $(CURDIR)/$(SYSROOT)/usr/lib/aarch64-linux-gnu:$(CURDIR)/$(SYSROOT)/lib/aarch64-linux-gnu
TOOLCHAIN := $(SYSROOT)/unpacked

CC := aarch64-linux-gnu-gcc
AR := aarch64-linux-gnu-ar
VARIANT_CFLAGS := -isystem $(SYSROOT)/usr/include -isystem $(SYSROOT)/usr/include/aarch64-linux-gnu -DUNDER_QEMU=1
VARIANT_LDFLAGS := -L"$(CURDIR)/$(SYSROOT)/usr/lib/aarch64-linux-gnu" -Wl,-rpath-link,"$(SYSROOT_LIBS)"

# qemu's tables cost 22 ms for each GiB that a heap reserves, so the address space is capped, and so are
# malloc's arenas, which would fill it. The processor has no SVE, with which a test faults in thread-local storage
# under qemu 7.2's 64 KiB pages. The options go through the environment, so that each test's process inherits them.
PAGE_BYTES ?= 4096
RUN = prlimit --as=8589934592 env MALLOC_ARENA_MAX=2 QEMU_CPU=neoverse-n1 QEMU_PAGESIZE=$(PAGE_BYTES) \
  QEMU_LD_PREFIX=/usr/aarch64-linux-gnu QEMU_SET_ENV=LD_LIBRARY_PATH="$(SYSROOT_LIBS)" qemu-aarch64

$(BUILD)/lull-stress: $(call objects,tests/support/qemu.c)

# Every library that a fragment asks for, but for the compilers' own.
SYSROOT_PACKAGES = $(sort $(filter-out libc6-% libclang-%,$(filter lib%-dev,$(PACKAGES))))
$(SYSROOT)/packages: FORCE
	@$(call update,$(SYSROOT_PACKAGES))

$(TOOLCHAIN): tests/support/sysroot $(SYSROOT)/packages
	$< $(SYSROOT) $(SYSROOT_PACKAGES)
	@touch $@

# qemu takes half a second to start a test, so the suites run on the default collector, and the stress on all four. With
# the larger pages run only the tests that map, protect or give back memory, or read a stack.
PAGE_SIZES := 4096 16384 65536
ALL_TESTS := */!(*__concurrent_full|*__stopping_*)
PAGE_TESTS.api := heap/!(*__concurrent_full|*__stopping_*)
PAGE_TESTS.base := machine/*
PAGE_TESTS.core := @(sizes|marker|roots)/!(*__concurrent_full|*__stopping_*)
PAGE_TESTS.safepoint := native/*__concurrent_generational
PAGE_TESTS.threads := @(limit|memory)/!(*__concurrent_full|*__stopping_*)

PAGE_SUITES := api base core safepoint threads
PAGE_RUNS = $(foreach name,$(PAGE_SUITES),arm64-suite-$(1).$(name))

# QUICK keeps the largest pages, and with the smallest what depends on the processor: barriers, registers and stacks.
ifdef QUICK
SUITE_RUNS := $(addprefix arm64-suite-4096.,core safepoint stats threads) $(call PAGE_RUNS,65536)
ALL_TESTS := @(barrier|holders|words|native|stops|text|fibers|cancel|host)/!(*__concurrent_full|*__stopping_*)
else
SUITE_RUNS = $(ALL_SUITES:%=arm64-suite-4096.%) $(call PAGE_RUNS,16384) $(call PAGE_RUNS,65536)
endif

# A run's name ends in PAGE_BYTES or PAGE_BYTES.SUITE. The list of suites is known only once all fragments are read.
.PHONY: arm64-runs
arm64-runs: $(BUILD)/lull-stress
	@$(MAKE) $(sort $(addprefix $(BUILD)/tests/,$(subst .,,$(suffix $(SUITE_RUNS)))))
	@$(MAKE) $(SUITE_RUNS) loops-check $(PAGE_SIZES:%=arm64-stress-%)

arm64-suite-%: PAGE_BYTES = $(basename $*)
arm64-suite-%: NAME = $(subst .,,$(suffix $*))
arm64-suite-%: FORCE
	@echo "TEST $(BUILD)/tests/$(NAME) with $(PAGE_BYTES)-byte pages"
	@tests/support/run $(RUN) $(BUILD)/tests/$(NAME) --filter '$(if $(filter 4096,$(PAGE_BYTES)),$(ALL_TESTS),$(PAGE_TESTS.$(NAME)))'

arm64-stress-%: PAGE_BYTES = $*
arm64-stress-%: FORCE
	@echo "STRESS with $(PAGE_BYTES)-byte pages"
	@$(RUN) $(BUILD)/lull-stress --seed $* --duration 3s $(if $(filter-out 4096,$*),--settings 'mode=concurrent generational=on')
endif
