# SPDX-License-Identifier: GPL-2.0
# make install and make uninstall. With DESTDIR they only copy or remove files.
# The tarball has this file too, with dist/Makefile.in as its Makefile.

.PHONY: install install-reader install-module install-service
.PHONY: uninstall uninstall-reader uninstall-module uninstall-service

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
# Where libptcap goes, below PREFIX
LIB ?= lib
UNIT = $(INSTALL_ROOT)/lib/systemd/system/ptcap@.service
SETTINGS = $(DESTDIR)/etc/ptcap
# DKMS looks nowhere else, whatever PREFIX is.
DKMS_SOURCE = $(DESTDIR)/usr/src/ptcap-$(VERSION)
DKMS = PATH="$$PATH:/usr/sbin:/sbin" dkms
# The releases to build the module for: by default, all that have their headers installed
KERNELS ?= $(patsubst /lib/modules/%/build/Makefile,%,$(wildcard /lib/modules/*/build/Makefile))
# How DKMS 3 and DKMS 2.8 exit when dkms.conf has them skip a kernel
DKMS_SKIPPED := 77|9
# The RHEL family has DKMS in EPEL.
DKMS_REMEDY = $(if $(wildcard /etc/redhat-release),dnf install dkms kernel-devel,apt install dkms \
	      linux-headers-$(if $(shell grep -s ubuntu /etc/os-release),generic,amd64))
LDCONFIG = @[ -n "$(DESTDIR)" ] || [ ! -w /etc ] || /sbin/ldconfig

# SOURCE:PATH, below PREFIX
READER_FILES := \
	$(O)/$(DLFILTER):lib/ptcap/$(DLFILTER) \
	$(O)/man/ptcap.1:share/man/man1/ptcap.1 \
	$(O)/lib/$(LIBPTCAP_SONAME):$(LIB)/$(LIBPTCAP_SONAME) \
	$(O)/lib/libptcap.a:$(LIB)/libptcap.a \
	userspace/libptcap/libptcap.pc.in:$(LIB)/pkgconfig/libptcap.pc \
	userspace/libptcap/libptcap.h:include/libptcap.h \
	$(O)/man/libptcap.3:share/man/man3/libptcap.3 \
	$(O)/man/ptcap.4:share/man/man4/ptcap.4 \
	userspace/cli/completion.bash:share/bash-completion/completions/ptcap \
	userspace/probes/bpf/ptcap.bpf.h:include/ptcap.bpf.h \
	module/uapi/ptcap.h:include/ptcap.h \
	module/uapi/ptcap_follow.h:include/ptcap_follow.h \
	module/uapi/ptcap_probe.h:include/ptcap_probe.h \
	$(foreach file,README.md $(filter-out docs/developers,$(wildcard docs/* docs/*/*)) \
		       $(LICENCE_FILES), \
		  $(file):share/doc/ptcap/$(file)) \
	$(foreach file,$(wildcard userspace/examples/*), \
		  $(file):share/doc/ptcap/examples/$(notdir $(file)))

install: install-reader install-module install-service
uninstall: uninstall-reader uninstall-module uninstall-service

install-reader: all manuals
	install -D $(O)/ptcap "$(INSTALL_ROOT)/bin/ptcap"
	@for file in $(READER_FILES); do \
		install -D -m 644 "$${file%:*}" "$(INSTALL_ROOT)/$${file##*:}" || exit; \
	done
	@# The pages link to a few files that only a clone has. Here those links become plain text.
	find "$(INSTALL_ROOT)/share/doc/ptcap" -name '*.md' -exec sed -Ei \
		's#\[([^]]*)\]\((\.\./)*(man|tests|userspace)/[^)]*\)#\1#g' {} +
	ln -sf $(LIBPTCAP_SONAME) "$(INSTALL_ROOT)/$(LIB)/libptcap.so"
	sed -i 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$${prefix}/$(LIB)|; s|@VERSION@|$(VERSION)|' \
		"$(INSTALL_ROOT)/$(LIB)/pkgconfig/libptcap.pc"
	$(LDCONFIG)

uninstall-reader:
	rm -rf "$(INSTALL_ROOT)/bin/ptcap" "$(INSTALL_ROOT)/lib/ptcap" \
		"$(INSTALL_ROOT)/share/doc/ptcap" "$(INSTALL_ROOT)/$(LIB)/libptcap.so"
	@for file in $(READER_FILES); do rm -f "$(INSTALL_ROOT)/$${file##*:}" || exit; done
	$(LDCONFIG)

install-service:
	install -D -m 644 userspace/service/example.conf "$(SETTINGS)/example.conf"
	install -D -m 644 userspace/service/ptcap@.service.in "$(UNIT)"
	sed -i 's|@PREFIX@|$(PREFIX)|' "$(UNIT)"

uninstall-service:
	rm -f "$(UNIT)" "$(SETTINGS)/example.conf"
	[ ! -d "$(SETTINGS)" ] || rmdir --ignore-fail-on-non-empty "$(SETTINGS)"

install-module:
ifeq ($(DESTDIR),)
	@[ -w /usr/src ] || { echo "Only root can install the module:" \
		"use sudo, or 'make install-reader' for the rest." >&2; exit 1; }
	@$(DKMS) --version >/dev/null 2>&1 && [ -n "$(KERNELS)" ] || { \
		echo "The module needs DKMS and the kernel's headers:" \
		     "$(DKMS_REMEDY)" >&2; exit 1; }
endif
	@$(MAKE) -s uninstall-module
	@for file in $(MODULE_SOURCES); do \
		install -D -m 644 "$$file" "$(DKMS_SOURCE)/$$file" || exit; \
	done
ifeq ($(DESTDIR),)
	$(DKMS) add ptcap/$(VERSION)
	@advice="No kernel has the module: dkms.conf says what it needs."; \
	for kernel in $(KERNELS); do \
		$(DKMS) install ptcap/$(VERSION) -k "$$kernel"; status=$$?; \
		case $$status in \
		0) advice="Load the module with 'modprobe ptcap', then run 'ptcap check'." ;; \
		$(DKMS_SKIPPED)) echo "Skipped Linux $$kernel, where the module cannot work." ;; \
		*) exit $$status ;; \
		esac; \
	done; \
	echo "$$advice"
endif

uninstall-module:
ifeq ($(DESTDIR),)
	@! dpkg-query -S "$(DKMS_SOURCE)" >/dev/null 2>&1 || { \
		echo "$(DKMS_SOURCE) belongs to a package: apt remove ptcap-dkms" >&2; exit 1; }
	[ ! -d /var/lib/dkms/ptcap/$(VERSION) ] || $(DKMS) remove ptcap/$(VERSION) --all
endif
	rm -rf "$(DKMS_SOURCE)"
