.PHONY: build test lint generate check-generated demo

build: ## Build the programs into bin/.
	go build -o bin/ ./cmd/...

test: ## Run every test. The lab needs Linux and root, and installs what it lacks.
	go test -timeout 40m ./...

demo: ## Join real hosts in a throwaway lab. KEEP=1 leaves it running.
	go run ./test/cmd/lab demo $(if $(KEEP),--keep)

lint: bin/golangci-lint ## Run go vet, golangci-lint and ShellCheck.
	go vet ./...
	bin/golangci-lint run
	shellcheck --external-sources --source-path=SCRIPTDIR .ci/run $$(git ls-files '*.sh')

generate: bin/controller-gen ## Rewrite the generated files.
	bin/controller-gen object crd paths=./api/... output:crd:dir=config/crd
	bin/controller-gen rbac:roleName=machina paths=./internal/controller output:rbac:dir=config/rbac

check-generated: generate ## Fail if a generated file is not the committed one.
	git diff --exit-code

bin/controller-gen: tools/controller-gen/go.sum
	go build -C tools/controller-gen -o $(CURDIR)/$@ tool

bin/golangci-lint: tools/golangci-lint/go.sum
	go build -C tools/golangci-lint -o $(CURDIR)/$@ tool
