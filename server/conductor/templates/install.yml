      - name: Install Diablo
        env:
          # The address of Diablo's repository.
          DIABLO_SOURCE: DIABLO_ADDRESS
        run: |
          # Outside the checkout, whose own rust-toolchain.toml would govern a build.
          cd "$RUNNER_TEMP" && mkdir -p bin && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          source=${DIABLO_SOURCE:?set the DIABLO_SOURCE variable}
          archive=${source%.git}/releases/download/vDIABLO_VERSION/diablo-$(uname -m)-unknown-linux-gnu.tar.gz
          if curl --fail --silent --location --output diablo.tar.gz "$archive"; then
            tar xzf diablo.tar.gz -C bin diablo
          else
            cargo install --locked --root . --git "$source" diablo
          fi
