# `make help` lists the targets.

VERSION := 0.1.0
LIBRARIES := libcurl libcjson libcrypto yaml-0.1 libmicrohttpd gnutls

CFLAGS ?= -O2 -g
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
            -Wmissing-prototypes -Werror
COMPILE = -std=gnu11 -D_GNU_SOURCE -DUSHER_VERSION='"$(VERSION)"' -Iinclude \
          $(shell pkg-config --cflags $(LIBRARIES)) $(CPPFLAGS)
LINK = $(LDFLAGS) -Wl,-z,relro,-z,now $(shell pkg-config --libs $(LIBRARIES)) -lm

MAIN := src/cli/main.c
SOURCES := $(filter-out $(MAIN),$(shell find src -name '*.c' | sort))
# Each tests/unit/test_*.c is a program; the other files there are what those programs share.
UNIT_MAINS := $(wildcard tests/unit/test_*.c)
UNIT_SUPPORT := $(filter-out $(UNIT_MAINS),$(wildcard tests/unit/*.c))
UNIT_TESTS := $(UNIT_MAINS:tests/unit/%.c=build/asan/%)

.PHONY: all unit format clean help
.SECONDARY:
.DELETE_ON_ERROR:

all: build/usher ## Build build/usher, optimised

build/release/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(HARDENING) $(CFLAGS) -MMD -MP -c $< -o $@

build/asan/src/%.o: src/%.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(SANITIZE) -MMD -MP -c $< -o $@

build/asan/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -Isrc -Wall $(SANITIZE) -MMD -MP -c $< -o $@

build/release/libusher.a: $(SOURCES:%.c=build/release/%.o)
build/asan/libusher.a: $(SOURCES:%.c=build/asan/%.o)
build/asan/libtests.a: $(UNIT_SUPPORT:%.c=build/asan/%.o)
build/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

build/usher: build/release/$(MAIN:.c=.o) build/release/libusher.a
	$(CC) $(CFLAGS) $^ $(LINK) -o $@

build/asan/usher: build/asan/$(MAIN:.c=.o) build/asan/libusher.a
	$(CC) $(SANITIZE) $^ $(LINK) -o $@

build/asan/test_%: build/asan/tests/unit/test_%.o build/asan/libtests.a build/asan/libusher.a
	$(CC) $(SANITIZE) $^ $(LINK) -lcmocka -o $@

# tests/bench/NAME.c becomes build/bench/NAME, optimised like the product.
build/bench/%: tests/bench/%.c build/release/libusher.a
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -Isrc -Wall $(CFLAGS) $^ $(LINK) -o $@

unit: $(UNIT_TESTS) ## Run the unit and property tests under ASan and UBSan
	@set -e; for test in $^; do $$test; done

format: ## Format the C code
	clang-format -i $(shell find include src tests -name '*.[ch]')

clean: ## Remove what was built
	rm -rf build

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 12

-include $(shell find build -name '*.d' 2>/dev/null)
