#!/bin/sh
# Stands in for a git hook while the sandbox is on, and runs the real one confined. That gets a
# throwaway git folder, so it can stage and stash, and reaches no real ref, object or setting.
hook=$DIABLO_HOOKS/${0##*/}
if [ ! -x "$hook" ]; then
  # No sandbox governs chmod.
  case " $DIABLO_ACTIVE_HOOKS " in
    *" ${0##*/} "*) echo "$hook was executable when the run began. Make it so again." >&2 && exit 1 ;;
    *) exit 0 ;;
  esac
fi
set -e

scratch=$(mktemp -d "$TMPDIR/git.XXXXXX")
own=$(git rev-parse --absolute-git-dir)
common=$(git rev-parse --path-format=absolute --git-common-dir)
index=$(git rev-parse --path-format=absolute --git-path index)
format=$(git rev-parse --show-object-format)
head=$(git rev-parse HEAD)
branch=$(git symbolic-ref --quiet HEAD || echo refs/heads/detached)
refs=$(git for-each-ref --format='create %(refname) %(objectname)')

unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_CONFIG_PARAMETERS
git init --quiet --template= --object-format="$format" "$scratch"
export GIT_DIR="$scratch/.git" GIT_WORK_TREE="$PWD"
echo "$common/objects" >"$GIT_DIR/objects/info/alternates"
[ ! -f "$index" ] || cp -p "$index" "$GIT_DIR/index"
for part in "$common/shallow" "$common/info" "$own"/sharedindex.*; do
  [ ! -e "$part" ] || cp -pRL "$part" "$GIT_DIR/"
done
echo "$refs" | git -c core.hooksPath=/dev/null update-ref --stdin
git -c core.hooksPath=/dev/null symbolic-ref HEAD "$branch"
git -c core.hooksPath=/dev/null update-ref HEAD "$head"
git config include.path "$common/config"

# Some tools, such as lint-staged, drop GIT_DIR and follow the .git file. It is made anew each time,
# in case it has become a link.
point_at() { rm -f .git && (set -C && echo "gitdir: $1" >.git); }
if [ "$own" = "$DIABLO_OWN_GIT_DIR" ]; then
  trap 'trap "" TERM INT HUP PIPE; point_at "$DIABLO_OWN_GIT_DIR"' EXIT
  trap 'exit 143' TERM INT HUP PIPE
  point_at "$GIT_DIR"
fi

case $0 in
  # Diablo has sent the large files, which takes the user's login.
  *pre-push) GIT_LFS_SKIP_PUSH=1 "$DIABLO_PROGRAM" --confine "$hook" "$@" ;;
  *commit-msg)
    message=$1
    shift
    cp "$message" "$GIT_DIR/COMMIT_EDITMSG"
    "$DIABLO_PROGRAM" --confine "$hook" "$GIT_DIR/COMMIT_EDITMSG" "$@"
    # Read from inside, in case the hook has left a link.
    "$DIABLO_PROGRAM" --confine cat "$GIT_DIR/COMMIT_EDITMSG" >"$message"
    ;;
  *) "$DIABLO_PROGRAM" --confine "$hook" "$@" ;;
esac
