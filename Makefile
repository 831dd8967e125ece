# Builds the library. `make help` lists the targets; everything lands in build/ or build/VARIANT/.
#
# Programs and checks live in fragments: the *.mk files in the folders that are no layer of the library.
# A fragment appends to
#   EXAMPLES   programs that `make examples` builds, such as $(BUILD)/examples/demo
#   TOOLS      programs that `make tools` builds
#   CHECKS     phony targets that `make test` runs after the suites, one at a time
#   PACKAGES   Debian packages that `make deps` installs
# and ends a target's line with "## text" to list it in `make help`.
#
# examples/x.c builds as $(BUILD)/examples/x with no rule. A program of several files takes
#   $(BUILD)/stress/x: $(call objects,$(wildcard stress/x/*.c)) $(LIBRARY) ; $(LINK)
# FLAGS.examples/x.c or FLAGS.stress/x adds compiler flags, for lint too, to a file or a folder. A
# program's own LDLIBS adds libraries. Start a built program with $(RUN), which may be an emulator.

VARIANT ?=
BUILD := build$(VARIANT:%=/%)
LIBRARY := $(BUILD)/liblull.a
VERSION := $(shell sed -n 's/^.define LULL_VERSION_[A-Z]* //p' include/lull/base.h | paste -sd.)
SONAME := liblull.so.1
DESCRIPTION := A concurrent, generational garbage collector

CFLAGS ?= -O2 -g
PACKAGES := gcc libc6-dev pkg-config liburcu-dev libdw-dev zlib1g-dev
EXAMPLES :=
TOOLS :=
CHECKS :=

ifeq ($(VARIANT),tsan)
  SANITIZE := -fsanitize=thread
else ifeq ($(VARIANT),asan)
  # Without the second flag, undefined behaviour is printed and the program passes.
  SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
  VARIANT_CFLAGS := -O1 # compiles in a third of the time
else ifeq ($(VARIANT),debug)
  VARIANT_CFLAGS := -Og -DLULL_DEBUG
else ifneq ($(filter-out arm64 coverage,$(VARIANT)),)
  $(error VARIANT=$(VARIANT) is unknown: use tsan, asan, debug, coverage or arm64, or leave it out)
endif

LANGUAGE := -std=gnu11 -pthread -Iinclude -I. -D_GNU_SOURCE
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
  -Wwrite-strings -Wundef -Wvla -Wformat=2 -Wpointer-arith -Wimplicit-fallthrough
ALL_CFLAGS = $(LANGUAGE) $(WARNINGS) -fvisibility=hidden $(CPPFLAGS) $(CFLAGS) $(SANITIZE) $(VARIANT_CFLAGS)
# Loop strength reduction may leave a loop with no pointer into its array. packaging/lull.specs has gcc's form of these.
CLANG_KEEPS_POINTERS := -mllvm -disable-lsr -Wno-unused-command-line-argument
KEEPS_POINTERS := -specs=packaging/lull.specs $(CLANG_KEEPS_POINTERS)
LIBRARY_LIBS := -lurcu-cds -lurcu-common -lm -ldl
ALL_LDFLAGS = -pthread -Wl,--as-needed $(SANITIZE) $(VARIANT_LDFLAGS) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
OWN_FLAGS = $(FLAGS.$(<D)) $(FLAGS.$<)
LINK = mkdir -p $(@D) && $(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS) $(LIBRARY_LIBS)
# For $(MAKE) in a recipe: every core, unless the user chose a number.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
# Writes its arguments, one to a line, and leaves the file's time alone if nothing changed.
update = mkdir -p $(@D) && printf '%s\n' $(1) > $@.new && if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
quote = '$(subst ','\'',$(1))'

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PRECIOUS: $(BUILD)/obj/%.o
.PHONY: all examples tools deps clean help FORCE

# In `make -j deps test`, the packages must be there before anything compiles.
ifneq ($(filter deps clean format,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

all: $(LIBRARY) $(BUILD)/liblull.so $(BUILD)/lull-uninstalled.pc ## build liblull.a, liblull.so, lull-run and their pkg-config files

# The library's folders, lowest first. Each includes only those before it.
LAYERS := base stats safepoint settings policy core/memory core/marking core/verify core/weak core/inspect counted \
  threads/control threads/mutator threads/services threads/collector api
LIBRARY_FOLDERS := $(sort $(foreach layer,$(LAYERS),$(firstword $(subst /, ,$(layer)))))
CODE_FOLDERS := $(LIBRARY_FOLDERS) bench boehm examples include packaging stress tests tools
SOURCES := $(sort $(wildcard $(LAYERS:%=%/*.c)))
OBJECTS := $(call objects,$(SOURCES))

include boehm/boehm.mk packaging/package.mk $(sort $(wildcard bench/*.mk bench/*/*.mk examples/*.mk stress/*/*.mk tests/*.mk tools/*/*.mk))

$(BUILD)/flags: FORCE
	@$(call update,$(call quote,$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS)))

# A source that is deleted must leave the libraries too.
$(BUILD)/sources: FORCE
	@$(call update,$(SOURCES))

# Programs get the flags that users get.
ROLE_FLAGS := $(KEEPS_POINTERS)
$(OBJECTS): ROLE_FLAGS := -fPIC -fno-semantic-interposition
# These call the program, and tidy up when it unwinds through them.
FLAGS.threads/mutator/transitions.c := -fexceptions
FLAGS.threads/mutator/finalizing.c := -fexceptions
FLAGS.threads/mutator/blocking.c := -fexceptions
$(BUILD)/obj/%.o: %.c $(BUILD)/flags | $(TOOLCHAIN)
	@echo "CC $@"
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) $(ROLE_FLAGS) $(OWN_FLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(OBJECTS) $(BUILD)/sources
	@echo "AR $@"
	@rm -f $@ && $(AR) qcs $@ $(OBJECTS)

$(BUILD)/$(SONAME): $(OBJECTS) $(BUILD)/sources
	@echo "LD $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,-Bsymbolic-functions $(if $(SANITIZE),,-Wl,-z,defs)

$(BUILD)/liblull.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

space := $(subst ,, )
$(BUILD)/lull-uninstalled.pc: FORCE
	@$(call update,$(call quote,prefix=$(subst $(space),\ ,$(CURDIR))) 'libdir=$${prefix}/$(BUILD)' '' \
	  'Name: lull' 'Description: $(DESCRIPTION)' 'Version: $(VERSION)' \
	  'Cflags: -I$${prefix}/include -pthread -specs=$${prefix}/packaging/lull.specs $(CLANG_KEEPS_POINTERS) $(SANITIZE)' \
	  'Libs: -L$${libdir} -Wl$(comma)-rpath$(comma)$${libdir} -llull -pthread $(SANITIZE) $(VARIANT_LDFLAGS)' \
	  'Libs.private: $(LIBRARY_LIBS)')
comma := ,

$(BUILD)/examples/%: $(BUILD)/obj/examples/%.o $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

examples: $(EXAMPLES) ## build the examples
tools: $(TOOLS) ## build the stress driver, the benchmarks and the other tools

deps: ## install the missing Debian or Ubuntu packages; elsewhere, list them
	@.ci/deps $(sort $(PACKAGES))

clean: ## remove build/
	rm -rf build

help: ## list the targets
	@sed -n 's/^\([a-z][a-z0-9_-]*\):.*## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | \
	  awk -F'\t' '{ printf "  make %-16s %s\n", $$1, $$2 }'
	@echo 'VARIANT=tsan, asan, debug, coverage or arm64 builds in build/VARIANT/.'

-include $(if $(wildcard $(BUILD)/obj),$(shell find $(BUILD)/obj -name '*.d'))
