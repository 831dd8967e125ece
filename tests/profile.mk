# Profiles are read by Go's pprof.

PACKAGES += clang golang-go
CHECKS += profile-check
.PHONY: profile-check

profile-check: ## have `go tool pprof` read the profiles of a C program and of the Scheme walkthrough
	@$(MAKE) $(JOBS) VARIANT= all build/examples/scheme build/lull-lab
	@tests/profile/check
