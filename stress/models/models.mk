# The protocol models: Spin for the logic, Relacy for the memory orders. docs/models.md describes them.

PACKAGES += g++ relacy-dev spin
.PHONY: models

SPIN_MODELS := $(basename $(notdir $(wildcard stress/models/*.pml)))
RELACY_MODELS := $(basename $(notdir $(wildcard stress/models/*.cpp)))
MODEL ?= $(sort $(SPIN_MODELS) $(RELACY_MODELS))
CXX_LANGUAGE := -std=c++17 -I. -Iinclude

# NAME for the model as it stands, and NAME.FAULT for each of its "Broken" lines.
spin_runs = $(1) $(addprefix $(1).,$(shell sed -n 's|^// Broken \([A-Z_]*\):.*|\1|p' stress/models/$(1).pml))

models: ## check the protocol models, and that their broken variants fail; MODEL=stop for one
	$(if $(filter-out $(SPIN_MODELS),$(MODEL)),$(error MODEL=$(MODEL) is unknown: use one of $(SPIN_MODELS)))
	@stress/models/check-mirrors $(wildcard $(addprefix stress/models/*.,pml pmh cpp hpp))
	@$(MAKE) $(JOBS) --output-sync=target $(addprefix relacy-,$(filter $(RELACY_MODELS),$(MODEL))) \
	  $(addprefix spin-,$(foreach name,$(MODEL),$(call spin_runs,$(name))))
	@echo 'All models hold.'

spin-%: FORCE
	@stress/models/check-spin build/models/spin/$* stress/models/$(basename $*).pml $(subst .,,$(suffix $*))

relacy-%: build/models/relacy/% FORCE
	@timeout 300 $<

# Relacy switches stacks by longjmp, which a fortified C library refuses.
.PRECIOUS: build/models/relacy/%
build/models/relacy/%: stress/models/%.cpp $(wildcard stress/models/*.hpp)
	@echo "CXX $@"; mkdir -p $(@D)
	@g++ $(CXX_LANGUAGE) -Og -U_FORTIFY_SOURCE $< -o $@
