EXAMPLES += $(BUILD)/examples/counted
