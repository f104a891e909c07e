# `make fuzz` runs each fuzz target in turn. FUZZ is a regular expression that picks among the lines of `make fuzz-list`.

FUZZ       ?= .
FUZZ_TIME  ?= 10m
FUZZ_FLAGS ?=

# Only catfs's own code guides the fuzzer. Instrumenting the rest would take minutes to build.
FUZZ_BUILD   := -gcflags=all=-d=libfuzzer=0 '-gcflags=$(shell sed -n 's/^module //p' go.mod)/...=-d=libfuzzer=1'
FUZZ_TARGETS  = grep -rEo --include='*_test.go' --exclude-dir='.?*' '^func Fuzz\w+' . | sed -E 's|/[^/]*:func | |' | sort | grep -E -- "$$FUZZ"

.PHONY: fuzz fuzz-list
fuzz fuzz-list: export FUZZ := $(value FUZZ)

fuzz-list:
	@$(FUZZ_TARGETS) || { echo "No fuzz target matches $$FUZZ: make fuzz-list shows them all." >&2; exit 1; }

fuzz: fuzz-list
	@$(FUZZ_TARGETS) | { failed=; \
		while read -r package target; do \
			echo "== $$package $$target"; \
			go test $(FUZZ_BUILD) -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 100x $(FUZZ_FLAGS) "$$package" </dev/null \
				|| failed="$$failed $$package:$$target"; \
		done; \
		test -z "$$failed" || { echo "Failed:$$failed" >&2; exit 1; }; }
