# CI repeats the same random cases. This looks for new ones.
name: Explore

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  explore:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        command:
          - RAPID_SEED=$GITHUB_RUN_ID SKIFF_MODEL_CHECKS=20000 hack/test -count 1 -p 2 -timeout 60m
          - hack/fuzz 10m
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/skiff/testcluster
          key: testcluster-${{ runner.os }}-${{ hashFiles('testcluster/build.go', 'testcluster/controlplane/**') }}
      - run: ${{ matrix.command }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: failing-inputs-${{ strategy.job-index }}
          path: |
            **/testdata/fuzz
            **/testdata/rapid
