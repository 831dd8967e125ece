# The latency laboratory.

PACKAGES += libjansson-dev systemtap-sdt-dev
TOOLS += $(BUILD)/lull-lab
.PHONY: study study-chart

LAB_OBJECTS := $(call objects,$(filter-out %/main.c,$(wildcard tools/lab/*.c)))
$(BUILD)/lull-lab $(BUILD)/tests/tools: private LDLIBS += -ljansson
$(BUILD)/tests/tools: $(LAB_OBJECTS) | $(BUILD)/lull-lab
$(BUILD)/lull-lab: $(call objects,tools/lab/main.c) $(LAB_OBJECTS) $(LIBRARY)
	@echo "LD $@"
	@$(LINK)

STUDY ?= --vary mode=concurrent,stop_the_world --vary generational=on,off

study: ## compare the four collectors' request latency, in about a minute; STUDY='--vary ...' for another question
	@$(MAKE) $(JOBS) $(BUILD)/lull-lab
	$(RUN) $(BUILD)/lull-lab run $(STUDY) -o $(BUILD)/study

study-chart: study ## run the study and redraw docs/latency.svg
	cp $(BUILD)/study/latency.svg docs/latency.svg
