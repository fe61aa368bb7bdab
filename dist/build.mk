# SPDX-License-Identifier: GPL-2.0
# The tarball. It is the part of a built clone that install.mk reads, with install.mk itself.

.PHONY: dist tarball

DIST := ptcap-$(VERSION)-x86_64
DIST_FILES := install.mk LICENSE $(MODULE_SOURCES) $(wildcard userspace/service/*) $(O)/ptcap \
	      $(foreach file,$(READER_FILES),$(firstword $(subst :, ,$(file))))
DIST_VARIABLES := VERSION MODULE_SOURCES DLFILTER LIBPTCAP_SONAME

dist:
	@dist/build $(O)
	@echo "Made $(O)/$(DIST).tar.xz"

# dist/build makes this in the Debian 11 root. LICENCES has those of the static libraries.
tarball: all manuals
	rm -rf $(O)/$(DIST)
	mkdir -p $(O)/$(DIST)/build
	cp --parents $(sort $(filter-out $(O)/%,$(DIST_FILES))) $(O)/$(DIST)
	cd $(O) && cp --parents $(patsubst $(O)/%,%,$(filter $(O)/%,$(DIST_FILES))) $(DIST)/build
	cp -rT $(LICENCES) $(O)/$(DIST)/licences
	sed $(foreach name,$(DIST_VARIABLES),-e 's|@$(name)@|$($(name))|') dist/Makefile.in \
		>$(O)/$(DIST)/Makefile
	tar -cJf $(O)/$(DIST).tar.xz -C $(O) --sort=name --owner=0 --group=0 --mode=go=rX $(DIST)
