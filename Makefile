# `make help` lists the targets.

VERSION := 0.1.0
LIBRARIES := libcurl libcjson libcrypto yaml-0.1 libmicrohttpd gnutls zlib libpq

CFLAGS ?= -O2 -g
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
            -Wmissing-prototypes -Werror
COMPILE = -std=gnu11 -D_GNU_SOURCE -DUSHER_VERSION='"$(VERSION)"' -Iinclude -Isrc \
          $(shell pkg-config --cflags $(LIBRARIES)) $(CPPFLAGS)
LINK = $(LDFLAGS) -Wl,-z,relro,-z,now $(shell pkg-config --libs $(LIBRARIES)) -lm

MAIN := src/cli/main.c
SOURCES := $(filter-out $(MAIN),$(shell find src -name '*.c' | sort)) build/page_data.c build/crd_data.c \
           build/kind_data.c
CRDS := $(filter-out %/kustomization.yaml,$(sort $(wildcard deploy/crds/*/*.yaml)))
PLUGIN_NAMES := build/kubectl-usher build/kubectl_complete-usher
PAGES := $(sort $(wildcard src/serve/dashboard/pages/*))
# Each test_*.c under tests/unit is a program; the other files there are what those programs share.
UNIT_MAINS := $(shell find tests/unit -name 'test_*.c' | sort)
UNIT_SUPPORT := $(filter-out $(UNIT_MAINS),$(shell find tests/unit -name '*.c'))
UNIT_TESTS := $(UNIT_MAINS:tests/%.c=build/asan/%)
# Each tests/fuzz/fuzz_*.c is a program too.  Its seeds are its own and, if it reads YAML, config/.
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SEEDS = $(wildcard tests/fuzz/seeds/$*) $(if $(filter $*,cel text json stream history job_history requests),,config)
SECONDS ?= 120

PREFIX ?= /usr/local
# Not every shell expands the tilde in PREFIX=~/.local.
INSTALLED = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
OVERLAY ?= deploy/default
PACKAGE = usher-$(VERSION)-linux-$(shell uname -m)
# What comes with the program.
SHIPPED := CHANGELOG.md LICENSE README.md config deploy docs scripts/deploy scripts/undeploy

# The chart adapts renderings of these directories of deploy/.
CHART_SOURCES := default monitoring
render = { echo "\# Written by 'make chart' from deploy/$(1). Do not edit."; \
           $(LOCAL_KUBECTL) kustomize deploy/$(1); }

C_FILES = $(shell find include src tests -name '*.[ch]')
SCRIPTS = $(shell grep -rlE '^.!/bin/(ba)?sh' .ci scripts)

# Debian's own, which sees the modules that apt installs.
PYTHON ?= /usr/bin/python3
RUFF = "$$($(PYTHON) -m tests.cluster.programs ruff)"
LOCAL_KUBECTL = "$$($(PYTHON) -m tests.cluster.programs kubectl)"
CLANG ?= clang
JOBS ?= $(shell nproc)
# Packages must be there before anything is compiled, so targets that install them build in a
# make of their own.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
# Stops a local cluster even if make is killed.
TETHER := setpriv --pdeathsig TERM

.PHONY: all libraries demo bench test unit e2e lint format clean help
.PHONY: seeds fuzz faults planted
.PHONY: install dist image deploy undeploy chart
.SECONDARY:
.DELETE_ON_ERROR:

all: build/usher $(PLUGIN_NAMES) ## Build build/usher, optimised, and link the kubectl plugin to it

libraries:
	@pkg-config --print-errors --short-errors --exists $(LIBRARIES) || { \
	    echo "Usher needs a C compiler, pkg-config and: $(LIBRARIES)."; \
	    echo "On Debian or Ubuntu, this installs them: scripts/install-packages build"; \
	    exit 1; } >&2

build/release/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(HARDENING) $(CFLAGS) -MMD -MP -c $< -o $@

build/asan/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(SANITIZE) -MMD -MP -c $< -o $@

# An unused function may be a test that main() does not list.
build/asan/tests/%.o: tests/%.c | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -Itests -Wall -Werror=unused-function $(SANITIZE) -MMD -MP -c $< -o $@

# Only clang has libFuzzer.
build/fuzz/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CLANG) $(COMPILE) -Itests $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

# The dashboard's files, as C strings.  The directory's own time shows that one was removed.
build/page_data.c: $(PAGES) src/serve/dashboard/pages/. Makefile
	@mkdir -p $(@D)
	@{ echo '#include "serve/dashboard/pages.h"'; echo 'const struct page pages[] = {'; \
	   for page in $(PAGES); do \
	       echo "{\"$${page##*/}\","; od -An -v -tx1 $$page | sed 's/ /\\x/g; s/.*/"&"/'; echo '},'; \
	   done; echo '{0}};'; } >$@

# The schemas that `usher check` holds objects to.
build/crd_data.c: $(CRDS) Makefile
	@mkdir -p $(@D)
	@{ echo '#include "cli/check/schema.h"'; echo 'const char schema_crds[] ='; \
	   for crd in $(CRDS); do echo ---; cat $$crd; done | od -An -v -tx1 | sed 's/ /\\x/g; s/.*/"&"/'; \
	   echo ';'; } >$@

# The kinds of job that are defined in YAML.
build/kind_data.c: src/jobs/kinds.yaml Makefile
	@mkdir -p $(@D)
	@{ echo '#include "jobs/kind.h"'; echo 'const char built_in_definitions[] ='; \
	   od -An -v -tx1 $< | sed 's/ /\\x/g; s/.*/"&"/'; echo ';'; } >$@

build/release/libusher.a: $(SOURCES:%.c=build/release/%.o)
build/asan/libusher.a: $(SOURCES:%.c=build/asan/%.o)
build/fuzz/libusher.a: $(SOURCES:%.c=build/fuzz/%.o)
build/asan/libtests.a: $(UNIT_SUPPORT:%.c=build/asan/%.o)
build/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

build/usher: build/release/$(MAIN:.c=.o) build/release/libusher.a
	$(CC) $(CFLAGS) $^ $(LINK) -o $@

$(PLUGIN_NAMES): | build/usher
	ln -sf usher $@

build/asan/usher: build/asan/$(MAIN:.c=.o) build/asan/libusher.a
	$(CC) $(SANITIZE) $^ $(LINK) -o $@

build/asan/unit/%: build/asan/tests/unit/%.o build/asan/libtests.a build/asan/libusher.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(LINK) -lcmocka -o $@

build/fuzz/fuzz_%: $(addprefix build/fuzz/,tests/fuzz/fuzz_%.o tests/fuzz/support.o tests/fuzz/mutate.o libusher.a)
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer $^ $(LINK) -o $@

build/asan/fuzz_%: $(addprefix build/asan/,tests/fuzz/fuzz_%.o tests/fuzz/support.o tests/fuzz/replay.o libusher.a)
	$(CC) $(SANITIZE) $^ $(LINK) -o $@

# For tests/faults/planted.py: $(PLANTED)/bug.c takes the place of a file in $(PLANTED_IN).
ifdef PLANTED
$(PLANTED)/usher: $(PLANTED)/bug.c build/release/$(MAIN:.c=.o) build/release/libusher.a
	$(CC) $(COMPILE) -I$(PLANTED_IN) $^ $(LINK) -o $@

$(PLANTED)/unit/%: $(PLANTED)/bug.c build/asan/tests/unit/%.o build/asan/libtests.a build/asan/libusher.a
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -I$(PLANTED_IN) $(SANITIZE) $^ $(LINK) -lcmocka -o $@

# A bug may leave things unused, so most warnings stay warnings.  These show a stale edit.
$(PLANTED)/syntax: $(PLANTED)/bug.c
	$(CC) $(COMPILE) -I$(PLANTED_IN) -fsyntax-only $< \
	    $(addprefix -Werror=,implicit-function-declaration incompatible-pointer-types int-conversion)
endif

# tests/bench/NAME.c becomes build/bench/NAME, optimised like the product.
build/bench/%: tests/bench/%.c build/release/libusher.a $(wildcard tests/bench/*.h)
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -Itests -Wall $(CFLAGS) $(filter-out %.h,$^) $(LINK) -o $@

# $(call lay_out,DIRECTORY FOR PROGRAMS,DIRECTORY FOR THE REST)
define lay_out
install -d "$(1)" "$(2)"
install -s build/usher "$(1)"
cp -Pf $(PLUGIN_NAMES) "$(1)"
tar -c --mode=u=rwX,go=rX $(SHIPPED) | tar -xp --no-same-owner -C "$(2)"
endef

install: all ## Install the program, plugin links, manifests and manual under DESTDIR and PREFIX
	$(call lay_out,$(INSTALLED)/bin,$(INSTALLED)/share/usher)

dist: all ## Pack the same as build/usher-VERSION-linux-MACHINE.tar.gz
	rm -rf build/dist
	$(call lay_out,build/dist/$(PACKAGE)/bin,build/dist/$(PACKAGE))
	tar -cz --sort=name --owner=0 --group=0 -f build/$(PACKAGE).tar.gz -C build/dist $(PACKAGE)

image: build/usher ## Write the OCI archive build/usher-image.tar, with no container engine
	scripts/image $< $(VERSION) build/usher-image.tar

deploy: ## Install on the current cluster: IMAGE=NAME, and perhaps OVERLAY=deploy/openshift
	@scripts/deploy '$(IMAGE)' '$(OVERLAY)'

undeploy: build/usher ## Remove Usher from the current cluster, but keep CRDs, queues and history
	@scripts/undeploy '$(OVERLAY)'

chart: ## Bring the Helm chart up to date after a change in deploy/ or config/default.yaml
	@set -e; for source in $(CHART_SOURCES); do \
	    $(call render,$$source) >deploy/helm/generated/$$source.yaml; done

demo: ## Start a local cluster with Usher, play a short story, and leave it up; BUSY=1 fills it, POLICIES=1 shows policies, POSTGRES=1 adds a database
	@scripts/install-packages $(if $(POSTGRES),postgres,demo)
	@$(MAKE) $(SUBMAKE_FLAGS) -s build/usher
	@$(TETHER) $(PYTHON) -m tests.cluster demo $(if $(BUSY),--busy) $(if $(POLICIES),--policies) $(if $(POSTGRES),--postgres)

bench: ## Measure speed and memory; BENCH='--peer BINARY MANIFESTS' adds a peer, and --help says more
	@scripts/install-packages bench
	@$(MAKE) $(SUBMAKE_FLAGS) -s build/usher $(addprefix build/bench/,sched placement pods devices webhook)
	@$(TETHER) $(PYTHON) -m tests.bench $(BENCH)

test: ## Install what is missing, and run the unit and end-to-end tests
	@scripts/install-packages test
	@$(MAKE) $(SUBMAKE_FLAGS) -s build/usher build/asan/usher $(UNIT_TESTS) $(FUZZ:%=build/asan/fuzz_%)
	@$(TETHER) $(MAKE) --no-print-directory unit seeds e2e

unit: $(filter build/asan/unit/$(UNIT)%,$(UNIT_TESTS)) ## Run the unit and property tests under ASan and UBSan; UNIT=sched chooses a folder
	@set -e; for test in $^; do $$test; done

# See tests/e2e/lanes.py.  Tests that are chosen by hand run one at a time, unless LANES is given.
LANES ?= $(if $(PYTEST),all,$(if $(KUBERNETES),,offline) together alone)
WORKERS ?= 6
define run_lane
$(TETHER) $(PYTHON) -m pytest --lane=$1 $(if $(filter together,$1),-n $(WORKERS)) \
    $(or $(PYTEST),$(if $(KUBERNETES),-m 'main and not config'))

endef

e2e: export USHER_KUBERNETES := $(KUBERNETES)
e2e: build/asan/usher ## Run the end-to-end tests; PYTEST='-k lab' or KUBERNETES=1.29 chooses some
	$(foreach lane,$(LANES),$(call run_lane,$(lane)))

seeds: $(FUZZ:%=seeds-%) ## Run each fuzz target on its seeds, with no need of clang

seeds-%: build/asan/fuzz_%
	@$< $$(find $(FUZZ_SEEDS) -type f)

fuzz: ## Fuzz each parser for SECONDS=120; FUZZ='json yaml' chooses some
	@scripts/install-packages fuzz
	@$(MAKE) $(SUBMAKE_FLAGS) -s $(FUZZ:%=build/fuzz/fuzz_%)
	@$(MAKE) --no-print-directory $(FUZZ:%=fuzz-%)

fuzz-%: build/fuzz/fuzz_%
	@mkdir -p build/fuzz/corpus/$*
	$< -max_total_time=$(SECONDS) -max_len=8192 -timeout=20 -verbosity=0 -print_final_stats=1 \
	    -artifact_prefix=build/fuzz/$*- build/fuzz/corpus/$* $(FUZZ_SEEDS)

faults: build/usher ## Play 2,000 faults on a local cluster; FAULTS='--seed 2' changes the run
	$(TETHER) $(PYTHON) -m tests.faults $(FAULTS)

planted: ## Show that the fault run and the property tests catch bugs planted for them; BUGS=--no-cluster is quick
	$(TETHER) $(PYTHON) -m tests.faults.planted $(BUGS)

lint: ## Install what is missing, and check the format and lint of all code
	@scripts/install-packages lint
	@clang-format --dry-run -Werror $(C_FILES)
	$(RUFF) format --check --quiet
	$(RUFF) check --quiet
	$(PYTHON) -m mypy tests/cluster tests/bench tests/faults tests/layout.py
	@$(MAKE) $(SUBMAKE_FLAGS) -s build/asan/libusher.a build/asan/$(MAIN:.c=.o)
	$(PYTHON) -m tests.layout
	shellcheck $(SCRIPTS)
	@for source in $(CHART_SOURCES); do \
	    $(call render,$$source) | cmp -s - deploy/helm/generated/$$source.yaml || \
	    { echo "The chart is behind deploy/$$source: run make chart." >&2; exit 1; }; done
	@echo clang-tidy; printf '%s\n' $(filter %.c,$(C_FILES)) | \
	    xargs -P $(JOBS) -I {} clang-tidy --quiet {} -- $(COMPILE) -Itests -fno-caret-diagnostics

format: ## Format the C and the Python
	@clang-format -i $(C_FILES)
	$(RUFF) format --quiet

clean: ## Remove what was built
	rm -rf build

help: ## List these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 12

-include $(shell find build -name '*.d' 2>/dev/null)
