# shellcheck shell=bash
# Installs what the tests need into a cache folder and puts it on PATH. Source it from the repository's root.

export DIABLO_TEST_TOOLS=${DIABLO_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/diablo-tests}
mkdir -p "$DIABLO_TEST_TOOLS/bin"

# once NAME STAMP COMMAND...: runs the command unless it has succeeded for this stamp.
once() {
  local name=$1 stamp=$2 record=$DIABLO_TEST_TOOLS/$1.installed
  shift 2
  [[ -f $record && $(<"$record") == "$stamp" ]] && return
  echo "Installing $name into $DIABLO_TEST_TOOLS" >&2
  "$@" >&2
  echo "$stamp" >"$record"
}

fetch_micromamba() {
  local platform
  case $(uname -sm) in
    'Linux x86_64') platform=linux-64 ;;
    'Linux aarch64') platform=linux-aarch64 ;;
    'Darwin x86_64') platform=osx-64 ;;
    'Darwin arm64') platform=osx-arm64 ;;
    *) echo "There is no micromamba for $(uname -sm)." >&2 && return 1 ;;
  esac
  curl --fail --silent --show-error --location --output "$DIABLO_TEST_TOOLS/bin/micromamba" \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform"
  chmod +x "$DIABLO_TEST_TOOLS/bin/micromamba"
}

create_conda_folder() {
  command -v micromamba >/dev/null || fetch_micromamba
  rm -rf "${DIABLO_TEST_TOOLS:?}/$1"
  micromamba create --yes --quiet --root-prefix "$DIABLO_TEST_TOOLS/mamba" --prefix "$DIABLO_TEST_TOOLS/$1" \
    --override-channels --channel conda-forge "${@:2}"
}

# from_conda FOLDER PACKAGE...
from_conda() {
  once "$1" "$*" create_conda_folder "$@"
}

install_npm_tools() {
  mkdir -p "$DIABLO_TEST_TOOLS/npm"
  cp tests/tools/package.json tests/tools/package-lock.json "$DIABLO_TEST_TOOLS/npm"
  npm ci --prefix "$DIABLO_TEST_TOOLS/npm" --ignore-scripts --no-audit --no-fund --loglevel error
}

# Writes a `node` and a `pi` that are the real ones with less work at the start. Optimising code and collecting garbage
# early cost a short-lived Node a quarter of its time, and Pi takes as long to print its version as to start.
write_quick_starters() {
  local folder=$DIABLO_TEST_TOOLS/quick pi=$DIABLO_TEST_TOOLS/npm/node_modules/.bin/pi version
  mkdir -p "$folder"
  version=$(env -i PATH="$PATH" HOME="$folder" PI_OFFLINE=1 "$pi" --version)
  cat >"$folder/pi" <<END
#!/bin/sh
[ "\$*" = --version ] && echo '$version' && exit
exec '$pi' "\$@"
END
  cat >"$folder/node" <<END
#!/bin/sh
exec '$DIABLO_TEST_TOOLS/programs/bin/node' $QUICK_V8_FLAGS "\$@"
END
  chmod +x "$folder/pi" "$folder/node"
}

package_extension() {
  (
    cd editors/vscode || exit
    # npm writes this copy of the lock file as it installs.
    [[ node_modules/.package-lock.json -nt package-lock.json ]] ||
      npm ci --ignore-scripts --no-audit --no-fund --loglevel error
    npm run --silent package
  ) >/dev/null
}

use_newest_git() {
  from_conda git 'git>=2.45'
  export PATH=$DIABLO_TEST_TOOLS/git/bin:$PATH
}

# The tests make reftable repositories.
has_recent_git() {
  [[ $(git --version 2>/dev/null) =~ ([0-9]+)\.([0-9]+) ]] && ((BASH_REMATCH[1] > 2 || BASH_REMATCH[2] >= 45))
}

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

find_chromium() {
  local name
  for name in chromium chromium-browser google-chrome '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'; do
    command -v "$name" && return
  done
}

# from_system NAME APT DNF PACMAN OTHERWISE...: a package by its name for each manager, and a command for macOS.
from_system() {
  echo "Installing $1 with the system's package manager" >&2
  if command -v apt-get; then
    as_root apt-get update -qq && as_root apt-get install -y -qq "$2"
  elif command -v dnf; then
    as_root dnf install -y "$3"
  elif command -v pacman; then
    as_root pacman -S --noconfirm "$4"
  elif command -v brew; then
    "${@:5}"
  else
    echo "Install $1 and put it on PATH: the tests need it." && return 1
  fi >&2
}

export PATH=$PATH:$DIABLO_TEST_TOOLS/bin
# pytest starts a quarter faster on this Python than on 3.15.
from_conda programs 'nodejs=24' nvim helix tmux actionlint jq perl 'python=3.13' pytest setuptools go-nocgo cargo-nextest
# The machine's own git starts in half the time, and the tests start it some 20,000 times.
has_recent_git || use_newest_git
from_conda installers uv bun
from_conda toolchains pre-commit openjdk openssl cmake make
# code-server needs the Node that it was built for.
from_conda code-server code-server
export PATH=$DIABLO_TEST_TOOLS/npm/node_modules/.bin:$DIABLO_TEST_TOOLS/programs/bin:$PATH:$DIABLO_TEST_TOOLS/installers/bin
export PATH=$PATH:$DIABLO_TEST_TOOLS/toolchains/bin
once npm "$(cksum <tests/tools/package-lock.json)" install_npm_tools
export QUICK_V8_FLAGS='--no-maglev --no-opt --single-threaded-gc --initial-old-space-size=512'
once quick "$QUICK_V8_FLAGS $(cksum <tests/tools/package-lock.json)" write_quick_starters

command -v rspec >/dev/null || from_system RSpec ruby-rspec rubygem-rspec ruby-rspec gem install rspec
find_chromium >/dev/null || from_system Chromium chromium chromium chromium brew install --cask google-chrome
DIABLO_TEST_CHROMIUM=$(find_chromium)
export DIABLO_TEST_CHROMIUM
