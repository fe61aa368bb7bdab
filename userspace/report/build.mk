# SPDX-License-Identifier: GPL-2.0
# The plug-in that perf loads for "ptcap report" and "ptcap timeline".

DLFILTER := ptcap-dlfilter.so
READER_LIBS += -lz

$(O)/$(DLFILTER): $(wildcard userspace/report/dlfilter/*.[ch]) userspace/report/wire.h
	@mkdir -p $(@D)
	$(filter-out -MMD -MP,$(COMPILE)) -Iuserspace -fPIC -shared -Wl,-Bsymbolic-functions \
		$(LDFLAGS) -o $@ $(filter %.c,$^)

$(O)/ptcap: | $(O)/$(DLFILTER)

# The reader looks for it in ../lib/ptcap, as it does when it is installed.
$(O)/stage/bin/ptcap: | $(O)/stage/lib/ptcap/$(DLFILTER)

$(O)/stage/lib/ptcap/$(DLFILTER): $(O)/$(DLFILTER)
	install -D -m 644 $< $@

GENERATED += $(O)/generated/syscall_names.h

$(O)/generated/syscall_names.h:
	@mkdir -p $(@D)
	$(CC) -E -dM -include asm/unistd_64.h -x c /dev/null -o $@.macros
	sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' $@.macros > $@
