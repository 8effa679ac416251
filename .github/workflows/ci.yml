name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/micromamba/micromamba
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/skiff/testcluster
            ~/.cache/skiff/tools
          key: skiff-${{ runner.os }}-${{ hashFiles('.ci/run', 'testcluster/build.go', 'testcluster/controlplane/**') }}
      - run: PATH="$RUNNER_TEMP/micromamba:$PATH" .ci/run
