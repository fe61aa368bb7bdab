# SPDX-License-Identifier: GPL-2.0
# The users of libptcap: its examples, a client that checks it, and the benchmark's loop.

LIBRARY_USERS := $(addprefix $(STAGE)/bin/,example-reader example-fuzzer library-client library-loop)

STAGED += $(LIBRARY_USERS)

$(STAGE)/bin/example-reader: userspace/examples/reader.c
$(STAGE)/bin/example-fuzzer: userspace/examples/fuzzer.c
$(STAGE)/bin/library-client: tests/programs/library/client.c
$(STAGE)/bin/library-loop: tests/programs/library/loop.c

$(LIBRARY_USERS): $(O)/lib/libptcap.a
	@mkdir -p $(@D) $(O)/library
	$(COMPILE) -MF $(O)/library/$(@F).d -Iuserspace/libptcap -o $@ $(filter %.c,$^) \
		$(O)/lib/libptcap.a -pthread -Wl,--as-needed -lipt

tidy/userspace/examples/% tidy/tests/programs/library/%: TIDY_FLAGS += -Iuserspace/libptcap

host-tests: $(LIBPTCAP)
