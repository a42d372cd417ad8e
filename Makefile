# Every target does its own set-up. It needs Go 1.27, Node.js 26 and, for the browser tests, Chromium.
# With qemu-user, `make test` also runs the NEON kernels.

GOLANGCI_VERSION := 2.16.0
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
# Not every release of onnx includes the node tests.
ONNX_VERSION := 1.22.0
ONNX_ENV := .tools/onnx-$(ONNX_VERSION)
NPM := node_modules/.package-lock.json
BUILT := web/assets/built
WASM := GOOS=js GOARCH=wasm
# The lint target vets, and go test would do so again for each architecture.
TEST := go test -vet=off
WASM_TEST := $(WASM) $(TEST) -exec "$(CURDIR)/core/kernels/wasmexec.mjs"
ARM_TEST := GOOS=linux GOARCH=arm64 $(TEST) -short -exec "qemu-aarch64 -cpu cortex-a72"
RACE_PACKAGES := ./core/executor ./core/kernels ./core/kernels/internal/threadpool
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
BUNDLED := @codemirror/* @lezer/* @marijn/* crelt style-mod w3c-keyname fzstd idb-keyval
BUNDLE := npx esbuild --bundle --minify --format=esm --log-level=warning

.PHONY: run build dist assets linking generate format test lint lint-go lint-js lint-templ test-go test-race test-wasm test-arm test-browser chromium bench conformance-onnx clean

run: build ## Open the playground. ARGS goes to `glassnet serve`.
	bin/glassnet serve $(ARGS)

build: assets ## Write bin/glassnet, with the editor and the WebAssembly engine inside.
	go build -o bin/glassnet ./cmd/glassnet

dist: $(PLATFORMS:%=dist-%) ## Write the same program for each platform, into dist/.

dist-%: assets
	mkdir -p dist/$* && cp LICENSE $(BUILT)/notices.txt dist/$*
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -ldflags='-s -w' -o dist/$*/ ./cmd/glassnet

assets: $(BUILT)/codemirror.js $(BUILT)/idb-keyval.js $(BUILT)/notices.txt linking
	go run ./wasm/build -o $(BUILT)/engine.zstd.bin ./wasm

.tools/bench.zstd.bin: linking
	go run ./wasm/build -o $@ ./wasm/bench

# What a Go program needs to start in a browser.
linking: $(BUILT)/fzstd.js
	go run ./core/kernels/gen -wasm $(BUILT)/kernels.wasm
	cat "$$(go env GOROOT)/lib/wasm/wasm_exec.js" > $(BUILT)/wasm_exec.js
	cp core/kernels/kernels.mjs $(BUILT)/kernels.js

$(BUILT)/codemirror.js: $(wildcard web/editor/*.js) web/assets/static/dom.js $(NPM)
	$(BUNDLE) web/editor/codemirror.js --outfile=$@

$(BUILT)/fzstd.js $(BUILT)/idb-keyval.js: $(NPM)
	$(BUNDLE) $(basename $(@F)) --outfile=$@

# The licences of all that the program and the site carry.
$(BUILT)/notices.txt: go.mod $(NPM)
	{ echo "Go $$(go env GOROOT)"; \
		go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/glassnet | sort -u; \
		cd node_modules && for name in $(BUNDLED); do echo "$$name node_modules/$$name"; done; \
	} | while read -r name directory; do \
		printf '\n== %s\n\n' "$$name"; find "$$directory/" -maxdepth 1 \( -name 'LICEN[CS]E*' -o -name COPYING \) -exec cat {} +; \
	done > $@

$(NPM): package-lock.json
	npm ci

$(GOLANGCI):
	GOBIN="$(CURDIR)/$(@D)" go install -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)

generate: ## Regenerate the views and the kernels.
	go tool templ generate -path web
	go generate ./...

format: $(NPM) $(GOLANGCI)
	$(GOLANGCI) fmt
	go tool templ fmt web
	npx biome check --write .

test: chromium lint test-go test-race test-wasm test-arm test-browser ## Run every check.

lint: lint-js lint-templ lint-go

lint-js: $(NPM)
	npx biome ci --error-on-warnings .
	npx tsc

lint-templ:
	go tool templ generate -path web -check

lint-go: export GOGC := 400
lint-go: $(GOLANGCI)
	go vet ./...
	$(WASM) go vet ./wasm ./wasm/bench ./core/kernels
	GOARCH=arm64 go vet ./core/kernels/internal/native
	$(GOLANGCI) run
	$(WASM) $(GOLANGCI) run --disable staticcheck,errorlint ./wasm ./wasm/bench

test-go:
	$(TEST) ./...

test-race:
	$(TEST) -race -short $(RACE_PACKAGES)

test-wasm:
	$(WASM_TEST) ./core/kernels ./core/kernels/internal/threadpool ./core/dispatch ./core/ops ./examples
	$(WASM_TEST) -run FashionLeNet ./core/executor

test-arm: ## Run the NEON kernels under qemu-user. Only CI requires it.
ifeq ($(CI)$(shell command -v qemu-aarch64),)
	@echo "skipped: the tests of the NEON kernels need qemu-aarch64 (apt-get install qemu-user)"
else
	$(ARM_TEST) ./core/kernels ./core/kernels/internal/threadpool
	$(ARM_TEST) -run 'RecordedCases|RecordedOptimizers|VectorCode' ./core/ops
endif

test-browser: chromium build
	node --test --test-concurrency=2 --test-reporter=spec web/tests/*.test.js

chromium: $(NPM)
	@node web/tests/chromium.js

bench: build ## Time glassnet beside its peers. ARGS picks workloads and options.
	bench/peers/compare $(or $(ARGS),infer train sparse)

conformance-onnx: build $(ONNX_ENV)/installed ## Run ONNX's node tests. It needs Python 3.15. ARGS goes to the script.
	$(ONNX_ENV)/bin/python conformance/from_onnx.py $(ARGS)

$(ONNX_ENV)/installed:
	python3 -m venv $(ONNX_ENV)
	$(ONNX_ENV)/bin/pip install --quiet --only-binary :all: onnx==$(ONNX_VERSION)
	touch $@

clean:
	rm -rf bin dist .tools node_modules $(wildcard $(BUILT)/*)
