# libFuzzer comes with clang only, so the target is built apart from the library, from the parser's files.

PACKAGES += clang libclang-rt-dev
FUZZ_SECONDS ?= 10
.PHONY: fuzz

build/fuzz/settings: stress/fuzz/settings.c $(wildcard settings/*.[ch]) $(wildcard base/error.[ch] base/machine.[ch])
	@echo "CC $@"; mkdir -p $(@D)/corpus
	@clang $(LANGUAGE) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all $(filter %.c,$^) -o $@

fuzz: build/fuzz/settings ## fuzz the settings parser for FUZZ_SECONDS; a failing input lands in build/fuzz/
	$< -dict=stress/fuzz/settings.dict -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=5000 -verbosity=0 \
	  -print_final_stats=1 -artifact_prefix=build/fuzz/ build/fuzz/corpus
