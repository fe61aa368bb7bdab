# SPDX-License-Identifier: GPL-2.0
# Files for the tests of symbol lookup: one program, linked and stripped in several ways.

SAMPLES := $(O)/samples
SAMPLE_FILES := $(addprefix $(SAMPLES)/,libsample.so.1 pie fixed stripped split cxx libshapes.so \
					libnarrow.so librelocated.so)
SAMPLE_SOURCES := tests/programs/symbols/program.c tests/programs/symbols/twin.c
SAMPLE_LINK = $(SAMPLES)/libsample.so.1 -Wl,-rpath,'$$ORIGIN'

$(O)/unit/cache_test $(O)/unit/door_test $(O)/unit/saving_test $(O)/unit/symbols_test $(O)/unit/exits_test: | $(SAMPLE_FILES)
host-tests: | $(SAMPLE_FILES)

$(SAMPLES)/libsample.so.1: tests/programs/symbols/library.c tests/programs/symbols/library.map
	@mkdir -p $(@D)
	$(CC) -shared -fPIC -s -Wl,-Bsymbolic,-soname,$(@F),--version-script=$(word 2,$^) -o $@ $<

$(SAMPLES)/pie: $(SAMPLE_SOURCES) $(SAMPLES)/libsample.so.1
	$(CC) -g -fPIE -pie -o $@ $(SAMPLE_SOURCES) $(SAMPLE_LINK)

$(SAMPLES)/fixed: $(SAMPLE_SOURCES) $(SAMPLES)/libsample.so.1
	$(CC) -fno-PIE -no-pie -o $@ $(SAMPLE_SOURCES) $(SAMPLE_LINK)

$(SAMPLES)/stripped: $(SAMPLES)/pie
	objcopy --strip-all $< $@

$(SAMPLES)/split: $(SAMPLES)/pie
	objcopy --only-keep-debug $< $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

$(SAMPLES)/cxx: tests/programs/symbols/cxx.cc
	@mkdir -p $(@D)
	$(CXX) -o $@ $<

$(SAMPLES)/libshapes.so: tests/programs/symbols/shapes.S
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-Bsymbolic -o $@.whole $<
	objcopy --strip-all $@.whole $@

$(SAMPLES)/libnarrow.so: tests/programs/symbols/plain.S
	@mkdir -p $(@D)
	$(CC) -m32 -shared -nostdlib -Wl,-z,notext -o $@ $<

$(SAMPLES)/librelocated.so: tests/programs/symbols/plain.S
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,-z,notext -o $@ $<

# A guest has them in /opt/lab/stage/samples.
STAGED += $(STAGE)/samples

$(STAGE)/samples: $(SAMPLE_FILES)
	rm -rf $@ && mkdir -p $(@D) && cp -r $(SAMPLES) $@
