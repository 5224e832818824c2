# What a release publishes. The workflow runs these for a tag, and each can be run by hand.

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST := target/dist
# Where the image goes, where the chart goes, and where the other files can then be downloaded.
IMAGE ?= registry.example/machinepool
CHARTS ?= oci://registry.example/charts
DOWNLOADS ?= https://downloads.example/v$(VERSION)
HOMEPAGE ?= https://example.com/machinepool
# With it, the chart and install.yaml name the very image that was pushed.
DIGEST ?=

SYSTEM := $(shell uname -s | tr A-Z a-z)
MACHINE := $(shell uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')

.PHONY: dist dist-chart dist-cli dist-index dist-sbom check-tag push-chart push-image push-index

dist: dist-cli dist-chart dist-sbom dist-index

check-tag:
	@[ "$(TAG)" = "v$(VERSION)" ] || { echo "The tag is $(TAG), but the version is $(VERSION)." >&2; exit 1; }

# For the system that it runs on.
dist-cli: rust
	cargo build --release --locked
	mkdir -p $(DIST)
	tar -czf $(DIST)/machinepool-$(SYSTEM)-$(MACHINE).tar.gz -C "$(CURDIR)" LICENSE -C "$(CURDIR)/target/release" machinepool

dist-chart: tools
	rm -rf target/chart && mkdir -p $(DIST) && cp -R charts/machinepool target/chart
	sed -e 's|^  repository: ""|  repository: "$(IMAGE)"|' -e 's|^  digest: ""|  digest: "$(DIGEST)"|' \
		charts/machinepool/values.yaml > target/chart/values.yaml
	$(TOOLS)/bin/helm package target/chart --destination $(DIST)
	{ cat config/base/namespace.yaml; $(TOOLS)/bin/helm template machinepool target/chart --namespace machinepool-system; } \
		> $(DIST)/install.yaml

dist-sbom:
	[ -d $(TOOLS)/syft ] || "$(CONDA)" create --yes --quiet --prefix "$(abspath $(TOOLS))/syft" \
		--override-channels --channel conda-forge syft=1.44.0
	mkdir -p $(DIST)
	SYFT_CHECK_FOR_APP_UPDATE=false $(TOOLS)/syft/bin/syft scan file:Cargo.lock --source-name machinepool \
		--source-version $(VERSION) --output spdx-json=$(DIST)/machinepool.spdx.json

# The krew manifest and the checksums, for whatever is in the folder by now.
dist-index:
	cd $(DIST) && sh "$(CURDIR)/.ci/krew-manifest" "$(VERSION)" "$(DOWNLOADS)" "$(HOMEPAGE)" > krew.yaml
	cd $(DIST) && rm -f checksums.txt && sums=$$(sha256sum -- *) && echo "$$sums" > checksums.txt

# Each architecture is built on a machine of its own, and push-index then joins them.
push-image:
	docker buildx build --push --sbom=true --provenance=mode=max --tag $(IMAGE):$(VERSION)-$(MACHINE) .

push-index:
	docker buildx imagetools create --tag $(IMAGE):$(VERSION) $(IMAGE):$(VERSION)-amd64 $(IMAGE):$(VERSION)-arm64

push-chart:
	$(TOOLS)/bin/helm push $(DIST)/machinepool-$(VERSION).tgz $(CHARTS)
