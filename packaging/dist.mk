# `make dist`, and the commit that a build is stamped with. docs/install.md describes both.

DIST          ?= dist
ARCHITECTURES ?= amd64 arm64

# Without .git here, git would answer for whatever repository is above.
git      = $(if $(wildcard .git),$(shell git $(1) 2>/dev/null))
COMMIT  ?= $(call git,rev-parse --verify --quiet HEAD)$(if $(call git,--no-optional-locks status --porcelain),+modified)
STAMP    = -X github.com/catfs/catfs/cmd/catfs/internal/version.stamp=$(COMMIT)
BINARIES = $(foreach architecture,$(ARCHITECTURES),bin/linux-$(architecture)/catfs)

.PHONY: dist test-dist need-dpkg $(BINARIES)

dist: need-dpkg $(BINARIES)
	packaging/assemble "$(DIST)" $(BINARIES)

$(BINARIES): bin/linux-%/catfs:
	GOOS=linux GOARCH=$* go build -trimpath -buildvcs=false -ldflags '-s -w $(STAMP)' -o $@ ./cmd/catfs

# It packages what `make build` made, as each build of `make dist` compiles every dependency again.
test-dist: need-dpkg build
	CATFS_TEST_BINARY="$(abspath bin/catfs)" go test -tags dist -count=1 -timeout 5m -v ./packaging

need-dpkg:
	@command -v dpkg-deb >/dev/null || { \
		echo "This needs dpkg-deb, which builds the .deb. Install the package dpkg: Fedora and Arch have it too." >&2; \
		exit 1; }
