# The latency laboratory.

PACKAGES += libjansson-dev systemtap-sdt-dev
TOOLS += $(BUILD)/lull-lab
.PHONY: study study-chart install-lab

LAB_OBJECTS := $(call objects,$(filter-out %/main.c,$(wildcard stress/lab/*.c)))
$(BUILD)/lull-lab $(BUILD)/tests/lab: private LDLIBS += -ljansson
$(BUILD)/tests/lab: $(LAB_OBJECTS) | $(BUILD)/lull-lab
$(BUILD)/lull-lab: $(call objects,stress/lab/main.c) $(LAB_OBJECTS) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

STUDY ?= --vary mode=concurrent,stop_the_world --vary generational=on,off

study: ## compare the four collectors' request latency, in about a minute; STUDY='--vary ...' for another question
	@$(MAKE) $(JOBS) $(BUILD)/lull-lab
	$(RUN) $(BUILD)/lull-lab run $(STUDY) -o $(BUILD)/study

study-chart: study ## run the study and redraw docs/latency.svg
	cp $(BUILD)/study/latency.svg docs/latency.svg

PREFIX ?= /usr/local

install-lab: $(BUILD)/lull-lab ## install lull-lab and its manual page under DESTDIR and PREFIX
	install -D -m 755 $< $(call quote,$(DESTDIR)$(PREFIX)/bin/lull-lab)
	install -D -m 644 stress/lab/lull-lab.1 $(call quote,$(DESTDIR)$(PREFIX)/share/man/man1/lull-lab.1)
