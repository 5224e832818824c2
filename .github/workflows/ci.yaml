name: CI

on:
  pull_request:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - if: github.ref_type == 'tag'
        run: make check-tag TAG="$GITHUB_REF_NAME"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          post-cleanup: none
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - run: .ci/run

  cli:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        # The older Linux has the older C library, so its binary runs on more systems.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95 && make dist-cli
      - uses: actions/upload-artifact@v4
        with:
          name: cli-${{ matrix.runner }}
          path: target/dist/*

  image:
    if: github.ref_type == 'tag'
    needs: test
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - run: make push-image IMAGE="ghcr.io/${GITHUB_REPOSITORY,,}"

  publish:
    needs: [cli, image]
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          post-cleanup: none
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: actions/download-artifact@v4
        with:
          pattern: cli-*
          path: target/dist
          merge-multiple: true
      - id: image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          make push-index IMAGE="$image"
          digest=$(docker buildx imagetools inspect "$image:${GITHUB_REF_NAME#v}" --format '{{json .Manifest}}' | jq -r .digest)
          printf 'name=%s\ndigest=%s\n' "$image" "$digest" >> "$GITHUB_OUTPUT"
      - env:
          IMAGE: ${{ steps.image.outputs.name }}
          DIGEST: ${{ steps.image.outputs.digest }}
          HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
          DOWNLOADS: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
        run: make dist-chart dist-sbom dist-index push-chart CHARTS="oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
      - uses: actions/attest-build-provenance@v2
        with:
          subject-name: ${{ steps.image.outputs.name }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v2
        with:
          subject-checksums: target/dist/checksums.txt
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." target/dist/*
