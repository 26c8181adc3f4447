VERSION ?= $(shell git describe --always --dirty 2>/dev/null || echo unversioned)
# These leave out a man page generator and SQLite's extension loader, neither of which aether uses.
TAGS := urfave_cli_no_docs,sqlite_omit_load_extension
LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

.PHONY: build demo test lint tags clean

build:
	go build -tags $(TAGS) -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ ./cmd/...

demo: build
	@scripts/demo

test: build
	@scripts/test -tags $(TAGS) ./...

lint:
	go vet -tags $(TAGS) ./...
	go run $(LINTER) run --build-tags $(TAGS)
	cd front/web && npm install --no-package-lock --no-audit --no-fund --silent && npm run --silent lint

tags:
	@echo $(TAGS)

clean:
	rm -rf bin
