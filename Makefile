TOOLS := target/tools
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
# A copy of what the tools were installed from, so that only a change in content installs again.
INSTALLED := $(TOOLS)/installed-from
PINS := environment.yml requirements.txt
# Helm 3 has the same name as Helm 4, and so needs a prefix of its own.
HELM3 := kubernetes-helm=3.19.0
WANTED := { cat $(PINS); echo $(HELM3); }

.PHONY: bench build demo freeze mutants sandbox test test-alerts test-install test-oldest lint generate tools rust

build: rust
	cargo build --workspace

demo sandbox: tools build
	target/debug/sim $@

bench: tools
	cargo build --workspace --release
	target/release/sim bench

test: tools
	cargo test --workspace

# The end-to-end tests on the oldest Kubernetes that the chart accepts.
test-oldest: tools
	[ -d $(TOOLS)/oldest ] || "$(CONDA)" create --yes --quiet --prefix "$(abspath $(TOOLS))/oldest" \
		--override-channels --channel conda-forge kubernetes-server=1.31
	E2E_KUBERNETES="$(abspath $(TOOLS))/oldest/bin" cargo test --workspace --test e2e

# Breaks the planner in one way after another, and lists what no test notices.
mutants: tools
	$(TOOLS)/bin/python tests/mutants.py

# Apart from `test`, since conda-forge's Prometheus comes without promtool.
test-alerts:
	promtool test rules config/monitoring/alerts.test.yaml

# Installs the binary outside the checkout, from the crate and from the last commit, and has each do the main job.
test-install: tools
	@set -ex; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	install="cargo install --locked --debug --target-dir $(abspath target/install)"; \
	cargo package --package machinepool --no-verify --allow-dirty --target-dir "$$scratch"; \
	tar -xzf "$$scratch"/package/machinepool-*.crate -C "$$scratch"; \
	(cd "$$scratch"; $$install --root crate --path machinepool-*/; $$install --root git --git "file://$(CURDIR)" machinepool); \
	for source in crate git; do \
		E2E_BINARY="$$scratch/$$source/bin/machinepool" cargo test --workspace --test e2e grows_and_then_shrinks; \
	done

# Captures the release at COMMIT into tests/released. BINARY, if it was built from that commit, saves a build.
freeze: tools
	@[ -n "$(COMMIT)" ] || { echo "Name the release: make freeze COMMIT=v1.2.3" >&2; exit 1; }
	@set -ex; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	git archive --output "$$scratch/source.tar" "$(COMMIT)"; tar -xmf "$$scratch/source.tar" -C "$$scratch"; \
	binary="$(abspath $(or $(BINARY),target/install/debug/machinepool))"; \
	[ -n "$(BINARY)" ] || (cd "$$scratch"; cargo build --locked --target-dir "$(abspath target/install)"); \
	version=$$("$$binary" --version); folder="tests/released/$${version##* }"; \
	[ ! -e "$$folder" ] || { echo "$$folder is frozen already." >&2; exit 1; }; \
	E2E_BINARY="$$binary" FREEZE_SOURCE="$$scratch" FREEZE_INTO="$$scratch/frozen" \
		cargo test --workspace --test e2e released::no_name_is_gone; \
	mv "$$scratch/frozen" "$$folder"

lint: tools
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	$(TOOLS)/bin/cargo-deny --locked check licenses bans sources
	$(TOOLS)/bin/actionlint
	$(TOOLS)/bin/cfn-lint config/aws/*.yaml
	$(TOOLS)/bin/ruff check --no-cache .
	$(TOOLS)/bin/ruff format --no-cache --check .

generate: tools build
	mkdir -p crds
	target/debug/machinepool crd > crds/machinepools.yaml
	cp crds/machinepools.yaml charts/machinepool/crd/
	mkdir -p charts/machinepool/monitoring
	cp config/monitoring/alerts.yaml config/monitoring/dashboard.json charts/machinepool/monitoring/
	target/debug/sim reference
	$(TOOLS)/bin/helm template machinepool charts/machinepool --namespace machinepool-system \
		--set crd.install=false,image.repository=registry.example/machinepool > config/base/operator.yaml

tools: rust
	@$(WANTED) | cmp -s - $(INSTALLED) && exit; \
	[ -n "$(CONDA)" ] || { echo "Install micromamba, mamba or conda first: it fetches etcd and Kubernetes." >&2; exit 1; }; \
	set -e; \
	if [ -d $(TOOLS)/conda-meta ]; then verb=update; else verb=create; fi; \
	echo "Installing the tools into $(TOOLS)"; \
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env $$verb --quiet --prefix "$(abspath $(TOOLS))" --file environment.yml; \
	$(TOOLS)/bin/python -m pip install --quiet --requirement requirements.txt; \
	rm -rf $(TOOLS)/helm3; \
	"$(CONDA)" create --yes --quiet --prefix "$(abspath $(TOOLS))/helm3" --override-channels --channel conda-forge $(HELM3); \
	$(WANTED) > $(INSTALLED)

rust:
	@command -v cargo >/dev/null || { echo "Install Rust first: see https://rustup.rs" >&2; exit 1; }

include release.mk
