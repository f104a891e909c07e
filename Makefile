# Tools are installed into .tools/ when first needed. `make test` needs none of them.

GOLANGCI_LINT_VERSION := v2.15.0
SEAWEEDFS_VERSION     := 4.18
RCLONE_VERSION        := 1.73.3

# Only the race detector needs cgo. With one setting for all else, the dependencies are compiled once.
export CGO_ENABLED := 0

PYTHON        ?= python3
MICROMAMBA    ?= micromamba
GO_TEST_FLAGS ?=
BENCH_FLAGS   ?=
SOAK_TIME     ?= 10m

TOOLS         := .tools
VENV          := $(TOOLS)/venv
REQUIREMENTS  := tests/engines/requirements.txt
JARS          := $(TOOLS)/jars
HIVE4         := $(TOOLS)/hive4
SEAWEEDFS     := $(TOOLS)/seaweedfs-$(SEAWEEDFS_VERSION)
RCLONE        := $(TOOLS)/rclone-$(RCLONE_VERSION)
JAVA          := "$${JAVA_HOME:+$$JAVA_HOME/bin/}java"
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
RUFF          := $(TOOLS)/ruff/bin/ruff
# Each start of catfs parses YAML, in one goroutine, and the race detector would make that most of a test's time.
RACE_FLAGS    := -race -gcflags=github.com/goccy/go-yaml/...=-race=false
ISOLATED      := tests/servers/isolated
SERVER_TESTS   = $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build servers' ./catalog ./cmd ./internal ./tests)))

.PHONY: build test pins test-engines install-engines test-servers test-python bench bench-large soak lint lint-go lint-python need-java need-venv need-micromamba
.DELETE_ON_ERROR:

build:
	go build -buildvcs=false -ldflags '$(STAMP)' -o bin/catfs ./cmd/catfs

include packaging/dist.mk tests/fuzz.mk

test:
	$(if $(filter 1,$(RACE)),CGO_ENABLED=1 go test $(RACE_FLAGS),go test) -timeout 25m $(GO_TEST_FLAGS) ./...

# Adds new commands, flags, keys, paths and exported names to the lists in tests/compat/testdata.
pins:
	CATFS_RECORD_PINS=1 go test -count=1 -p 1 -run '^TestPinned' ./cmd/catfs/internal/cli ./cmd/catfs/internal/config ./tests/compat ./tests

# Its two halves run side by side, as each does much waiting.
test-engines: build install-engines
	$(MAKE) --jobs=2 --keep-going --output-sync --no-print-directory --old-file=build test-servers test-python

install-engines: need-java $(SEAWEEDFS)/installed $(VENV)/installed $(JARS)/installed $(HIVE4)/installed

# The modules are downloaded first, as the tests have no network.
test-servers: build install-engines
	go list -tags servers -deps -test ./... >/dev/null
	CATFS_TEST_BINARY="$(abspath bin/catfs)" $(ISOLATED) go test -tags servers -run '^TestServer' -count=1 -p 1 -timeout 15m -v $(SERVER_TESTS)

test-python: build install-engines
	PYTHONDONTWRITEBYTECODE=1 CATFS_BIN="$(abspath bin/catfs)" $(ISOLATED) $(VENV)/bin/pytest -v tests/engines

bench: build $(VENV)/installed $(SEAWEEDFS)/installed $(RCLONE)/installed
	go build -o bin/bench ./tests/bench
	PATH="$(abspath $(RCLONE))/bin:$$PATH" $(ISOLATED) bin/bench -catfs bin/catfs -python $(VENV)/bin/python $(BENCH_FLAGS)

bench-large: build
	go build -o bin/bench ./tests/bench
	bin/bench -catfs bin/catfs -large -rounds 3 $(BENCH_FLAGS)

# It mounts a small disk to fill, for which an ordinary user needs a user namespace.
soak: build
	CATFS_TEST_BINARY="$(abspath bin/catfs)" $$(test "$$(id -u)" = 0 || echo unshare --map-root-user --mount) \
		go test -run '^TestSoak$$' -count=1 -timeout 0 -v ./tests -soak $(SOAK_TIME) $(GO_TEST_FLAGS)

lint: lint-go lint-python

lint-go: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...
	go vet -tags servers ./...

lint-python: $(TOOLS)/ruff/installed
	$(RUFF) check tests
	$(RUFF) format --check tests

# golangci-lint cannot check code for a newer Go than the one that built it, and
# `go install` ignores go.mod, so name this module's toolchain.
$(GOLANGCI_LINT):
	GOTOOLCHAIN=$(firstword $(shell go env GOVERSION)) GOBIN="$(abspath $(@D))" \
		go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(VENV)/installed: $(REQUIREMENTS) | need-venv
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $(REQUIREMENTS)
	touch $@

$(JARS)/installed: tests/engines/jars.txt
$(HIVE4)/installed: tests/servers/hive4-jars.txt

# pyspark comes with Ivy, which knows where jars are published. A failed download is tried twice more.
$(JARS)/installed $(HIVE4)/installed: | need-java $(VENV)/installed
	rm -rf $(@D)
	fetch() { \
		$(JAVA) -XX:TieredStopAtLevel=1 -jar $(VENV)/lib/python*/site-packages/pyspark/jars/ivy-*.jar -warn -cache "$(abspath $(@D))/ivy" \
			-dependency "$$@" -notransitive -confs master -retrieve "$(abspath $(@D))/[artifact].[ext]" && \
		test -s "$(@D)/$$2.jar"; }; \
	grep -v '^#' $^ | while read -r jar; do \
		fetch $$jar || { sleep 5; fetch $$jar; } || { sleep 30; fetch $$jar; } || exit 1; \
	done
	rm -rf $(@D)/ivy
	touch $@

# Each directory is named for a package of conda-forge and its version.
$(SEAWEEDFS)/installed $(RCLONE)/installed: | need-micromamba
	rm -rf $(@D)
	$(MICROMAMBA) create --quiet --yes --prefix "$(abspath $(@D))" --override-channels --channel conda-forge $(subst -,=,$(notdir $(@D)))
	touch $@

# ruff has an environment of its own, so that linting does not download Spark.
$(TOOLS)/ruff/installed: $(REQUIREMENTS) | need-venv
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -c $(REQUIREMENTS) ruff
	touch $@

need-micromamba:
	@command -v $(MICROMAMBA) >/dev/null || { \
		echo "This needs micromamba, which installs SeaweedFS and rclone from conda-forge." >&2; \
		echo "Install it (Homebrew: brew install micromamba; otherwise see Micromamba Installation in Mamba's manual)," >&2; \
		echo "or pass MICROMAMBA=/path/to/micromamba." >&2; \
		exit 1; }

need-venv:
	@$(PYTHON) -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "This needs Python 3.11 or newer with its venv module." >&2; \
		echo "Install it (Debian, Ubuntu: sudo apt-get install python3-venv), or pass PYTHON=/path/to/python3." >&2; \
		exit 1; }

# Spark runs $JAVA_HOME/bin/java when JAVA_HOME is set, so that is the one to check.
need-java:
	@$(JAVA) -version 2>&1 | grep -Eq 'version "(1[7-9]|[2-9][0-9])' || { \
		echo "Spark needs Java 17 or newer." >&2; \
		echo "Install it (Debian, Ubuntu: sudo apt-get install default-jre-headless), or set JAVA_HOME." >&2; \
		exit 1; }
