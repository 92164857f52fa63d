name: CI
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod, cache: false}
      - uses: mamba-org/setup-micromamba@v2
      - name: Make room for Debian's containerd
        run: sudo apt-get remove --yes containerd.io
      - name: Check that every module can be downloaded
        run: make check-modules
      - name: Lint and test
        run: sudo env "PATH=$PATH" SKERRY_CHROMIUM=google-chrome .ci/run
  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: check
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
      REGISTRY: ghcr.io/${{ github.repository_owner }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - run: make release
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      # The images come first, since the packages' Catalog names them.
      - name: Publish the node images
        run: |
          sudo apt-get install --yes mmdebstrap e2fsprogs fdisk qemu-utils
          sudo env "PATH=$PATH" "DOCKER_CONFIG=$HOME/.docker" make publish-node-images REGISTRY="$REGISTRY" DIST=/tmp/images
      - run: make publish
      - run: gh release create "$VERSION" --generate-notes dist/release/*
