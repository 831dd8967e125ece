# Installing, and the source tarball.

PREFIX ?= /usr/local
LIBDIR ?= lib
.PHONY: installable install uninstall dist

INSTALLER = DESTDIR=$(call quote,$(DESTDIR)) PREFIX=$(call quote,$(PREFIX)) LIBDIR=$(call quote,$(LIBDIR)) \
  BUILD=$(BUILD) VERSION=$(VERSION) SONAME=$(SONAME) DESCRIPTION='$(DESCRIPTION)' LIBRARY_LIBS='$(LIBRARY_LIBS)' \
  CLANG_KEEPS_POINTERS='$(CLANG_KEEPS_POINTERS)' SANITIZE='$(SANITIZE)' packaging/install
DISTRIBUTED := .ci .clang-format .clang-tidy .gitignore CHANGELOG.md LICENSE Makefile README.md docs $(CODE_FOLDERS)

installable: ## build all that `make install` copies, so that `sudo make install` compiles nothing
	@$(MAKE) $(JOBS) all $(BUILD)/lull-stress $(BUILD)/lull-lab

install: installable ## install the libraries, headers and tools; PREFIX=/usr/local, LIBDIR=lib, DESTDIR=
	@$(INSTALLER) add

uninstall: ## remove what `make install` put there, given the same variables
	@$(INSTALLER) remove

dist: ## write build/lull-VERSION.tar.gz
	@mkdir -p build
	@tar --create --gzip --file build/lull-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
	  --mode=u+rw,go=rX --exclude-backups --transform 's,^,lull-$(VERSION)/,S' $(DISTRIBUTED)
	@echo build/lull-$(VERSION).tar.gz
