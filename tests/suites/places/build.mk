# SPDX-License-Identifier: GPL-2.0
# The tool that compares place_check() with objdump.

$(O)/tools/survey: $(O)/tests/suites/places/survey.o $(O)/reader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)

host-tests: $(O)/tools/survey

STAGED += $(STAGE)/bin/survey

$(STAGE)/bin/survey: $(O)/tools/survey
	install -D $< $@
