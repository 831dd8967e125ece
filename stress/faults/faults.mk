# Failures of the system, injected into the stress build.

PACKAGES += binutils
.PHONY: faults

FAILING := malloc calloc realloc reallocarray aligned_alloc strdup mmap mprotect madvise timerfd_create \
  pthread_create pthread_getattr_np

# Linked by itself first, so that only the library's calls are diverted.
$(BUILD)/obj/faulty.o: $(DELAYED_OBJECTS) $(BUILD)/sources stress/faults/faults.mk
	@echo "LD $@"
	@$(CC) -r -nostdlib $(PRETEND_CORES) $(foreach name,$(FAILING) free munmap,-Xlinker --wrap=$(name)) -o $@ $(filter %.o,$^)

$(BUILD)/stress/lull-faults: $(call objects,$(wildcard stress/faults/*.c)) $(DRIVER) $(DELAYS) $(BUILD)/obj/faulty.o
	@echo "LD $@"
	@$(LINK) -pie $(PRETEND_CORES)

$(BUILD)/stress/lull-faults.sites: $(BUILD)/stress/lull-faults stress/faults/sites
	@stress/faults/sites $< $(FAILING) > $@

faults: ## fail each call of malloc, mmap, pthread_create and their kin in turn; SITE=file.c:line for one
	@$(MAKE) $(JOBS) $(BUILD)/stress/lull-faults.sites
	$(BUILD)/stress/lull-faults $(BUILD)/stress/lull-faults.sites $(or $(SEED),1) $(SITE)
