# Other targets live beside what they run, in testdata/rig/*.mk.

VERSION_STAMP ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# ./... skips testdata, where the rig lives.
PACKAGES := ./... ./testdata/rig/...

# The folder of a group of testdata/rig/npm, installed if need be: $(call npm,web)/node_modules/.bin/tsc
npm = $$(go run ./testdata/rig/fetch $(1))

.PHONY: build test lint cross generate demo bench dist

build:
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION_STAMP)' -o bin/pillion ./cmd/pillion

# Most tests wait on other processes, so more of them run at once than there are cores.
test:
	.ci/install chromium nginx
	go test -race -count=1 -parallel=4 -timeout=15m $(TESTFLAGS) $(PACKAGES)

lint:
	.ci/install golangci-lint actionlint
	@unformatted=$$(gofmt -l $$(ls -d */)) && test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet $(PACKAGES)
	.cache/tools/bin/golangci-lint run --allow-parallel-runners $(PACKAGES)
	.cache/tools/bin/actionlint .github/workflows/*.yml

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build ./...

generate:
	go generate ./...

demo:
	@CGO_ENABLED=0 go run ./testdata/rig/demo

# make bench BENCHFLAGS='-cases warm,cancel'
bench:
	@.ci/install chromium
	@CGO_ENABLED=0 go run ./testdata/rig/bench $(BENCHFLAGS)

dist:
	CGO_ENABLED=0 go run ./testdata/rig/dist -version '$(VERSION_STAMP)' -out dist

include $(wildcard testdata/rig/*.mk)
