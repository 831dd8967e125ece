# The finalizer tests run a libuv loop, and the event tests read the trace of a program that never tidies up.

PACKAGES += libjansson-dev libuv1-dev
$(BUILD)/tests/threads: private LDLIBS += -ljansson -luv

# A host that loads the library, throws through it, or ends its main thread first.
PACKAGES += g++
CHECKS += host-check
.PHONY: host-check
host-check: all ## check dlclose, C++ exceptions, and a main thread that ends before the others
	@BUILD=$(BUILD) tests/threads/host-check

$(BUILD)/tests/threads: | $(BUILD)/tests/untidy
$(BUILD)/tests/untidy: $(call objects,tests/threads/programs/untidy.c) $(LIBRARY)
	@$(LINK)
