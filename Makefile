TOOLS := target/tools
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
# A copy of what the tools were installed from, so that only a change in content installs again.
INSTALLED := $(TOOLS)/installed-from
PINS := environment.yml requirements.txt

.PHONY: build demo sandbox test lint generate tools rust

build: rust
	cargo build --workspace

demo sandbox: tools build
	target/debug/sim $@

test: tools
	cargo test --workspace

lint: tools
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	$(TOOLS)/bin/ruff check --no-cache .
	$(TOOLS)/bin/ruff format --no-cache --check .

generate: build
	mkdir -p crds
	target/debug/machinepool crd > crds/machinepools.yaml

tools: rust
	@cat $(PINS) | cmp -s - $(INSTALLED) && exit; \
	[ -n "$(CONDA)" ] || { echo "Install micromamba, mamba or conda first: it fetches etcd and Kubernetes." >&2; exit 1; }; \
	set -e; \
	if [ -d $(TOOLS)/conda-meta ]; then verb=update; else verb=create; fi; \
	echo "Installing the tools into $(TOOLS)"; \
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env $$verb --quiet --prefix "$(abspath $(TOOLS))" --file environment.yml; \
	$(TOOLS)/bin/python -m pip install --quiet --requirement requirements.txt; \
	cat $(PINS) > $(INSTALLED)

rust:
	@command -v cargo >/dev/null || { echo "Install Rust first: see https://rustup.rs" >&2; exit 1; }
