# SPDX-License-Identifier: GPL-2.0
# The manual pages.

.PHONY: manuals
manuals: $(O)/man/ptcap.1 $(O)/man/libptcap.3 $(O)/man/ptcap.4

$(O)/man/%: man/%.scd dkms.conf
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< | scdoc >$@

host-tests: manuals
