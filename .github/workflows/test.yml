name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

# GitHub sets CI=true, so a test that finds something lacking fails. Without that, a fence that does not start would
# skip every test and pass.
jobs:
  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-26, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Build
        id: build
        run: |
          sw_vers
          sh scripts/packages.sh install build
          make -j3

      - name: Show the machine and the profile
        run: |
          status=0
          build/atl doctor || status=$?
          build/atl profile
          exit "$status"

      - name: Demo
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: make demo

      - name: Test
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        timeout-minutes: 45
        run: make test

      - name: Collect what the sandbox refused
        if: failure()
        run: |
          sudo /usr/bin/log show --last 1h --style compact \
            --predicate 'eventMessage CONTAINS "Sandbox: " OR sender == "Sandbox"' |
            tee "$RUNNER_TEMP/sandbox.log" > /dev/null
          echo "The most frequent refusals:"
          sed -n 's/.*Sandbox: \(.*\)([0-9]*) \(deny.*\)/\1 \2/p' "$RUNNER_TEMP/sandbox.log" |
            sort | uniq -c | sort -rn | sed -n 1,100p

      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: sandbox-log-${{ matrix.runner }}
          path: ${{ runner.temp }}/sandbox.log

  ubuntu:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Demo, under Ubuntu's restriction of user namespaces
        run: |
          make demo
          build/atl doctor

      - name: Provide user namespaces, Multipath TCP and a volume that clones
        id: provide
        if: ${{ !cancelled() }}
        run: |
          sh scripts/packages.sh install build demo test
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 net.mptcp.enabled=1
          truncate -s 400M "$RUNNER_TEMP/clones.img"
          /sbin/mkfs.xfs -q "$RUNNER_TEMP/clones.img"
          sudo mkdir /var/tmp/clones
          sudo mount -o loop "$RUNNER_TEMP/clones.img" /var/tmp/clones
          sudo chmod 1777 /var/tmp/clones

      - name: Test
        if: ${{ !cancelled() && steps.provide.outcome == 'success' }}
        run: make test
        env:
          ATL_TEST_CLONES: /var/tmp/clones
