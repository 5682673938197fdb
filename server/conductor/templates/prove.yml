# Proves each pull request: its tests pass, and they notice wrong versions of its change.
name: Diablo proof

on: pull_request

permissions:
  contents: read

jobs:
  prove:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      # Add steps here for any toolchain that worktree.setup and verify.commands need.
      - name: Install Diablo
        env:
          # The git address of the Diablo source to install, set under Settings > Variables.
          DIABLO_SOURCE: ${{ vars.DIABLO_SOURCE }}
        run: cargo install --locked --git "${DIABLO_SOURCE:?set the DIABLO_SOURCE variable}" diablo
      - name: Prove the branch
        shell: bash
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: diablo prove --base "$BASE" --head "$HEAD" --markdown | tee -a "$GITHUB_STEP_SUMMARY"
