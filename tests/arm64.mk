# VARIANT=arm64 cross-compiles on Debian and runs under qemu. On an arm64 machine, use the other variants.

ifeq ($(VARIANT),arm64)
PACKAGES += gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

SYSROOT := build/arm64/sysroot
SYSROOT_LIBS := $(CURDIR)/$(SYSROOT)/usr/lib/aarch64-linux-gnu:$(CURDIR)/$(SYSROOT)/lib/aarch64-linux-gnu
TOOLCHAIN := $(SYSROOT)/unpacked

CC := aarch64-linux-gnu-gcc
AR := aarch64-linux-gnu-ar
VARIANT_CFLAGS := -isystem $(SYSROOT)/usr/include -isystem $(SYSROOT)/usr/include/aarch64-linux-gnu -DUNDER_QEMU=1
VARIANT_LDFLAGS := -L"$(CURDIR)/$(SYSROOT)/usr/lib/aarch64-linux-gnu" -Wl,-rpath-link,"$(SYSROOT_LIBS)"

# Through the environment, so that the process of each test inherits them. QEMU_PAGESIZE=65536 goes the same way.
RUN := env QEMU_LD_PREFIX=/usr/aarch64-linux-gnu QEMU_SET_ENV=LD_LIBRARY_PATH="$(SYSROOT_LIBS)" qemu-aarch64

# Every library that a fragment asks for, but for the compilers' own.
SYSROOT_PACKAGES = $(sort $(filter-out libc6-% libclang-%,$(filter lib%-dev,$(PACKAGES))))
$(SYSROOT)/packages: FORCE
	@$(call update,$(SYSROOT_PACKAGES))

$(TOOLCHAIN): tests/support/sysroot $(SYSROOT)/packages
	$< $(SYSROOT) $(SYSROOT_PACKAGES)
	@touch $@
endif
