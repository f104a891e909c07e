# `make fuzz` runs each fuzz target in turn. FUZZ is a regular expression that picks among the lines of `make fuzz-list`.

FUZZ       ?= .
FUZZ_TIME  ?= 10m
FUZZ_FLAGS ?=

FUZZ_TARGETS = grep -rEo --include='*_test.go' --exclude-dir='.?*' '^func Fuzz\w+' . | sed -E 's|/[^/]*:func | |' | sort | grep -E -- "$$FUZZ"

.PHONY: fuzz fuzz-list
fuzz fuzz-list: export FUZZ := $(value FUZZ)

fuzz-list:
	@$(FUZZ_TARGETS) || { echo "No fuzz target matches $$FUZZ: make fuzz-list shows them all." >&2; exit 1; }

# `go test -fuzz` instruments every dependency, which takes minutes to build and slows each try. This instruments only catfs.
fuzz: fuzz-list
	@module=$$(go list -m) && corpus=$$(go env GOCACHE)/fuzz && $(FUZZ_TARGETS) | { failed=; \
		while read -r package target; do \
			echo "== $$package $$target"; \
			binary="$(abspath bin/fuzz)/$$package.test"; \
			go test -c -o "$$binary" "-gcflags=$$module/...=-d=libfuzzer" "$$package" && \
			(cd "$$package" && "$$binary" -test.run '^$$' -test.fuzz "^$$target\$$" -test.fuzzcachedir "$$corpus/$$module/$$package" \
				-test.fuzztime $(FUZZ_TIME) -test.fuzzminimizetime 100x $(FUZZ_FLAGS) </dev/null) || failed="$$failed $$package:$$target"; \
		done; \
		test -z "$$failed" || { echo "Failed:$$failed" >&2; exit 1; }; }
