# Runs each ready issue on its own machine, and opens a pull request for each that is done.
# A pull request made with GITHUB_TOKEN starts no CI. To have it run, give the step "Open the pull
# request" a personal or an app's token, or close the pull request and open it again.
name: Diablo

on: workflow_dispatch

concurrency: diablo

permissions:
  contents: write
  pull-requests: write

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      issues: ${{ steps.ready.outputs.issues }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
INSTALL_DIABLO
      - name: List the ready issues
        id: ready
        run: |
          ready=$(diablo run --all --dry-run --json)
          # An issue whose branch is pushed is in review, or is being finished by hand.
          git for-each-ref --format='%(refname:lstrip=3)' refs/remotes/origin >"$RUNNER_TEMP/pushed"
          open=$(jq -c --rawfile pushed "$RUNNER_TEMP/pushed" '.ready - ($pushed | split("\n") | map(select(startswith("BRANCH_PREFIX")) | ltrimstr("BRANCH_PREFIX")))' <<<"$ready")
          # A matrix holds 256 jobs. The next run takes the rest, since these are pushed by then.
          issues=$(jq -c '.[:256]' <<<"$open")
          jq -r 'select(length > 256) | "::notice::\(length - 256) issues are left for the next run"' <<<"$open"
          echo "issues=$issues" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        with:
          name: diablo-binary
          path: ${{ runner.temp }}/bin/diablo
          retention-days: 1

  run:
    needs: list
    if: needs.list.outputs.issues != '[]'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        issue: ${{ fromJSON(needs.list.outputs.issues) }}
    env:
      ISSUE: ${{ matrix.issue }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          # The agents get no credential to push with.
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/download-artifact@v7
        with:
          name: diablo-binary
          path: ${{ runner.temp }}/bin
      - name: Install Diablo and Pi
        run: |
          chmod +x "$RUNNER_TEMP/bin/diablo"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          npm install -g @earendil-works/pi-coding-agent
      - name: Run the issue
        env:
          # Name the key of the provider that diablo.config.json uses.
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          diablo run "$ISSUE" --plain
      - name: Let git push
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh auth setup-git
      - name: Open the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: diablo pr "$ISSUE"
      - name: Keep an unfinished branch
        if: failure() || cancelled()
        env:
          GH_TOKEN: ${{ github.token }}
          # Diablo masks the secrets that it knows of, so name the same as for the run.
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          if git show-ref --quiet "refs/heads/BRANCH_PREFIX$ISSUE"; then
            diablo diff "$ISSUE" > ".diablo/$ISSUE/work.patch"
            # A workflow's token may not push a change to a workflow. `git fetch` reads such a bundle.
            git push --no-verify origin "refs/heads/BRANCH_PREFIX$ISSUE" ||
              git bundle create ".diablo/$ISSUE/commits.bundle" "refs/heads/BRANCH_PREFIX$ISSUE" --not --remotes
          fi
      - name: Keep the log
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: diablo-log-${{ matrix.issue }}
          # An agent's own folder can hold its login.
          path: |
            .diablo/${{ matrix.issue }}
            !.diablo/${{ matrix.issue }}/*threads
          include-hidden-files: true
