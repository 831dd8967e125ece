# What a user of the library gets: its headers, its symbols and its installed files.

PACKAGES += binutils clang cmake g++ git groff-base
CHECKS += interface-check install-check
.PHONY: interface-check install-check

interface-check: ## compile the headers as strict C11 and C++17, and compare the exported symbols with them
	@$(MAKE) $(JOBS) all VARIANT=
	@tests/packaging/interface

install-check: dist ## install from the tarball and from a clone, and build on that with pkg-config and CMake
	@tests/packaging/install $(VERSION)
