.PHONY: build test lint generate check-generated demo image dist

build: ## Build the programs into bin/.
	go build -o bin/ ./cmd/...

test: ## Run every test. The lab needs Linux and root, and installs what it lacks.
	go test -timeout 40m ./...

demo: ## Join real hosts in a throwaway lab. KEEP=1 leaves it running.
	go run ./test/cmd/lab demo $(if $(KEEP),--keep)

VERSION ?= $(shell git describe --tags --always --dirty)
ARCH ?= amd64,arm64
PLATFORMS ?= linux/amd64,linux/arm64,darwin/amd64,darwin/arm64
DIST ?= dist
RELEASE_GOFLAGS ?= -trimpath
release = go build -o bin/release ./hack/release && GOFLAGS='$(GOFLAGS) $(RELEASE_GOFLAGS)' bin/release

image: ## Build the image for ARCH. IMAGE=name pushes it; TAR=file, or neither, writes an archive.
	$(release) image -version '$(VERSION)' -arch '$(ARCH)' -name '$(IMAGE)' -tar '$(TAR)' $(if $(PLAIN_HTTP),-plain-http)

dist: ## Build an archive for each of PLATFORMS, and their checksums, into DIST.
	$(release) dist -version '$(VERSION)' -platforms '$(PLATFORMS)' -dir '$(DIST)'

lint: bin/golangci-lint ## Run go vet, golangci-lint and ShellCheck.
	go vet ./...
	bin/golangci-lint run
	shellcheck --external-sources --source-path=SCRIPTDIR .ci/run $$(git ls-files '*.sh')

generate: bin/controller-gen ## Rewrite the generated files.
	bin/controller-gen object crd paths=./api/... output:crd:dir=config/crd
	bin/controller-gen rbac:roleName=machina paths=./internal/controller output:rbac:dir=config/rbac
	go run ./hack/apidoc config/crd/*_machines.yaml config/crd/*_machinepools.yaml > docs/api.md
	rm -rf charts/machina/files && mkdir -p charts/machina/files/external
	cp $(filter-out %/kustomization.yaml,$(wildcard config/crd/* config/rbac/* config/external/*)) charts/machina/files/external
	cp config/manager/service.yaml config/monitoring/alerts.yaml charts/machina/files

check-generated: generate ## Fail if a generated file is not the committed one.
	git diff --exit-code

bin/controller-gen: tools/controller-gen/go.sum
	go build -C tools/controller-gen -o $(CURDIR)/$@ tool

bin/golangci-lint: tools/golangci-lint/go.sum
	go build -C tools/golangci-lint -o $(CURDIR)/$@ tool
