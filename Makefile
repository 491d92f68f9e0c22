# Each target installs the Debian packages that it needs, if they are missing.

BUILD_PACKAGES := gcc libc6-dev pkg-config libusb-1.0-0-dev
LAB_PACKAGES   := qemu-system-x86 busybox-static
TEST_PACKAGES  := libxml2-utils tshark
BENCH_PACKAGES := hyperfine time tshark wireshark-common

LINT_VERSION := v2.15.0
LINT         := bin/lint-$(LINT_VERSION)/golangci-lint

.PHONY: build demo demo-kernel test bench lint portable build-packages lab-packages

build: build-packages
	CGO_ENABLED=1 go build -o bin/usbproof ./cmd/usbproof

demo: build
	bin/usbproof demo

demo-kernel: build lab-packages
	bin/usbproof demo --kernel

# The lab's tests build the program themselves, which the test cache cannot see.
test: build-packages lab-packages
	@ci/install-packages $(TEST_PACKAGES)
	CGO_ENABLED=1 go test -count=1 -timeout=20m ./...

bench: build
	@ci/install-packages $(BENCH_PACKAGES)
	internal/bench/run.sh

lint: build-packages $(LINT)
	$(LINT) run ./...

# Builds and vets each supported combination of system and cgo.
portable: build-packages
	CGO_ENABLED=1 GOOS=linux sh -c 'go build ./... && go vet ./...'
	CGO_ENABLED=0 GOOS=linux sh -c 'go build ./... && go vet ./...'
	CGO_ENABLED=0 GOOS=windows sh -c 'go build ./... && go vet ./...'

build-packages:
	@ci/install-packages $(BUILD_PACKAGES)

lab-packages:
	@ci/install-packages $(LAB_PACKAGES)

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
