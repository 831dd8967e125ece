PACKAGES += libuv1-dev
$(BUILD)/tests/finalizers: LDLIBS += -luv
