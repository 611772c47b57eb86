# make            builds build/atl, and installs nothing
# make demo       gets what is missing, builds, and walks through one job
# make test       likewise, and runs every test; SANITIZE=1 does so under AddressSanitizer and UBSan
# make bench      measures speed, as ratios; ONLY="warm edit" picks rows
# make lint       formatting, static analysis and type checks
# make install    honours PREFIX and DESTDIR

PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
BUILD := build$(if $(SANITIZE),/sanitize)

SYSTEM := $(if $(filter Darwin,$(shell uname -s)),darwin,linux)
LIBRARIES := libsodium libcjson libgit2 libutf8proc libseccomp zlib
EMBEDDED := $(sort $(shell find profiles -type f ! -name '.*')) recordcheck/recordcheck.py

# A file's name says where it belongs: *_linux.c, *_darwin.c, and before either ending, _testing.
native = $(sort $(filter-out %_linux.c %_darwin.c,$(1)) $(filter %_$(SYSTEM).c,$(1)))
TESTING_SOURCES := $(call native,$(wildcard src/*/*.c))
SOURCES := $(filter-out %_testing.c %_testing_$(SYSTEM).c,$(TESTING_SOURCES))
UNIT_SOURCES := $(call native,$(wildcard tests/unit/test_*.c))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong
MODE := $(if $(SANITIZE),$(SANITIZERS),$(HARDENING))
# Other people's headers are not ours to warn about.
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
# libgit2 is loaded only when it is needed.
LIBRARY_FLAGS += -DATL_LIBGIT2_DIR='"$(shell $(PKG_CONFIG) --variable=libdir libgit2 2>/dev/null)"'
LIBRARY_LINKS := $(shell $(PKG_CONFIG) --libs $(filter-out libgit2,$(LIBRARIES)) 2>/dev/null) -ldl
LANGUAGE := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DGIT_DEPRECATE_HARD -Iinclude $(LIBRARY_FLAGS)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(MODE) -pthread -fPIE $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
LINK = $(CC) $(MODE) -pthread -pie -Wl,-z,relro,-z,now $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LINKS)

OBJECTS := $(SOURCES:%.c=$(BUILD)/release/%.o) $(BUILD)/embedded.o
TESTING_OBJECTS := $(TESTING_SOURCES:%.c=$(BUILD)/testing/%.o) $(BUILD)/embedded.o
UNIT_TESTS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)

.PHONY: all ready demo test test-programs bench lint format install uninstall clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/atl

ready:
	@CC="$(CC)" PKG_CONFIG="$(PKG_CONFIG)" sh scripts/packages.sh check build

$(BUILD)/atl: $(OBJECTS)
	$(LINK)

# The same program with switches that make it fail on purpose. It is never installed.
$(BUILD)/atl-testing: $(TESTING_OBJECTS)
	$(LINK)

$(BUILD)/unit/%: $(BUILD)/testing/tests/unit/%.o $(filter-out $(BUILD)/testing/src/cli/%,$(TESTING_OBJECTS))
	@mkdir -p $(@D)
	$(LINK) $(shell $(PKG_CONFIG) --libs cmocka)

$(BUILD)/release/%.o: %.c Makefile | ready
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/testing/%.o: %.c Makefile | ready
	@mkdir -p $(@D)
	$(COMPILE) -DATL_TESTING

$(BUILD)/embedded.c: $(EMBEDDED) scripts/embed.sh
	@mkdir -p $(@D)
	sh scripts/embed.sh $(EMBEDDED) > $@

$(BUILD)/embedded.o: $(BUILD)/embedded.c | ready
	$(COMPILE)

# These start make again, since the libraries' flags are known only once the packages are there.
JOBS := -j$(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2)

demo:
	@sh scripts/packages.sh install build demo
	@echo "Building..." && $(MAKE) -s $(JOBS) all
	@sh scripts/demo.sh $(BUILD)/atl

test-programs: $(BUILD)/atl $(BUILD)/atl-testing $(UNIT_TESTS)

test:
	@sh scripts/packages.sh install build demo test
	@echo "Building..." && $(MAKE) -s $(JOBS) test-programs
	@sh scripts/test.sh $(BUILD) $(UNIT_TESTS)

bench:
	@sh scripts/packages.sh install build test bench
	@$(MAKE) -s $(JOBS) all
	@/usr/bin/python3 tests/bench/bench.py $(BUILD)/atl $(ONLY)

lint:
	@sh scripts/packages.sh check build test lint
	@sh scripts/lint.sh $(LANGUAGE) -DATL_TESTING

format:
	clang-format -i $$(find include src tests -name '*.[ch]')

install: $(BUILD)/atl
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 $(BUILD)/atl "$(DESTDIR)$(PREFIX)/bin/atl"
	install -m 755 recordcheck/recordcheck.py "$(DESTDIR)$(PREFIX)/bin/recordcheck"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/atl" "$(DESTDIR)$(PREFIX)/bin/recordcheck"

clean:
	rm -rf build

-include $(OBJECTS:.o=.d) $(TESTING_OBJECTS:.o=.d) $(UNIT_SOURCES:%.c=$(BUILD)/testing/%.d)
