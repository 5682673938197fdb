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
INSTALL_DIABLO
      - name: Install the judge's agent
        # Set the variable DIABLO_JUDGE to true, to have a model judge too. A fork gets no judge and no key.
        if: vars.DIABLO_JUDGE == 'true'
        run: npm install -g @earendil-works/pi-coding-agent
      - name: Prove the branch
        shell: bash
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
          JUDGE: ${{ vars.DIABLO_JUDGE == 'true' && '--judge' || '' }}
          # Name the key of the judge's provider.
          ANTHROPIC_API_KEY: ${{ vars.DIABLO_JUDGE == 'true' && secrets.ANTHROPIC_API_KEY || '' }}
        run: |
          status=0
          diablo prove --base "$BASE" --head "$HEAD" --markdown ${JUDGE:+"$JUDGE"} | tee -a "$GITHUB_STEP_SUMMARY" || status=$?
          if [ "$status" = 3 ]; then
            echo "::warning title=Diablo::Nothing failed, and the summary lists what a person should look at."
          else
            exit "$status"
          fi
