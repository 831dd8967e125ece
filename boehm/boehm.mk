# libgc.so.1, with Boehm's interface, and lull-run, which starts a program on it.

PACKAGES += libgc-dev
BOEHM_LIBRARY := $(BUILD)/lull/libgc.so.1
BOEHM_SOURCES := $(wildcard boehm/*.c)
FLAGS.boehm := -fexceptions

all: $(BOEHM_LIBRARY) $(BUILD)/lull/libgc.so $(BUILD)/lull-run $(BUILD)/lull-gc-uninstalled.pc
TOOLS += $(BOEHM_LIBRARY) $(BUILD)/lull-run

# It has its own copy of Lull. A signal handler cannot use thread-local variables that the loader may yet allocate, so
# the files that define any are compiled again.
BOEHM_RECOMPILED := $(shell grep -l _Thread_local $(SOURCES))
BOEHM_OBJECTS := $(patsubst %.c,$(BUILD)/obj/led/%.o,$(BOEHM_RECOMPILED) $(BOEHM_SOURCES)) \
  $(call objects,$(filter-out $(BOEHM_RECOMPILED),$(SOURCES)))
$(BUILD)/obj/led/%.o: %.c $(BUILD)/flags | $(TOOLCHAIN)
	@echo "CC $@"
	@mkdir -p $(@D) && $(CC) $(ALL_CFLAGS) -fPIC -ftls-model=initial-exec $(OWN_FLAGS) -MMD -MP -c $< -o $@

# Binding now keeps the loader out of stops, and it stays loaded because its threads and its handler do.
$(BOEHM_LIBRARY): $(BOEHM_OBJECTS) boehm/exports.map $(BUILD)/sources
	@echo "LD $@"
	@$(LINK) -shared -Wl,-soname,$(@F),--version-script=boehm/exports.map,-Bsymbolic-functions,--gc-sections \
	  -Wl,-z,now,-z,nodelete $(if $(SANITIZE),,-Wl,-z,defs)

$(BUILD)/lull/libgc.so: $(BOEHM_LIBRARY)
	@ln -sf $(<F) $@

$(BUILD)/lull-gc-uninstalled.pc: FORCE
	@$(call update,$(call quote,libdir=$(subst $(space),\ ,$(CURDIR))/$(BUILD)/lull) '' \
	  'Name: lull-gc' "Description: Lull behind Boehm's interface" 'Version: $(VERSION)' 'Cflags: -pthread $(SANITIZE)' \
	  'Libs: -L$${libdir} -Wl$(comma)-rpath$(comma)$${libdir} -lgc -pthread $(SANITIZE)')

$(BUILD)/lull/lull-run: $(call objects,boehm/run/main.c) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

$(BUILD)/lull-run: $(BUILD)/lull/lull-run | $(BOEHM_LIBRARY)
	@ln -sf lull/lull-run $@
