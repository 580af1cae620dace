name: Latest Codex

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
    inputs:
      version:
        description: A version of Codex, or one of npm's tags
        default: latest

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 70
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false # The job runs a Codex that nobody has vetted yet.
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Allow the user namespaces that Codex's sandbox is made of
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make codex-upstream-check UPSTREAMFLAGS='-out codex-upstream'
        env:
          VERSION: ${{ inputs.version }}
      - name: Show the verdict
        if: always()
        run: |
          cat codex-upstream/report.md >> "$GITHUB_STEP_SUMMARY"
          jq -r 'select(.exitCode != 0) | "::error title=\(.verdict)::Codex \(.candidate.version): \(.reason | gsub("\n"; " "))"' codex-upstream/result.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: codex-upstream
          path: codex-upstream
