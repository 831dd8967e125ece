# The flags that Lull hands out, against loops that tempt a compiler to hide a pointer.

PACKAGES += clang libclang-rt-dev
CHECKS += loops-check
.PHONY: loops-check

LOOP_COMPILERS := $(if $(filter arm64,$(VARIANT)),$(CC) 'clang --target=aarch64-linux-gnu',gcc clang)

loops-check: all ## build a family of loops with gcc and clang at each optimisation level, and lose no array
	@BUILD=$(BUILD) RUN=$(call quote,$(RUN)) tests/loops/check $(LOOP_COMPILERS)
