# These suites read what the library writes with a JSON parser that is not its own.

PACKAGES += libjansson-dev
$(BUILD)/tests/core $(BUILD)/tests/stats: private LDLIBS += -ljansson
