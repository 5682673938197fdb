#!/bin/sh
# Stands on PATH for a test runner that writes no report, or before one that is started by its path. It keeps a copy
# of what the runner prints, and its exit code, which a pipe after it would hide.
name=${0##*/} own=${0%/*}: calls=$DIABLO_TAPPED
if [ "$name" = diablo-tap ]; then
  name=$1
  shift
else
  PATH=${PATH%%"$own"*}${PATH#*"$own"}
fi
if [ -z "$calls" ] || [ -z "$DIABLO_RESULTS" ] || ! printf '%s ' "$name" "$@" | grep -Eq -e "$calls"; then
  exec "$name" "$@"
fi

# A runner that a test starts is not copied, and a second try takes the place of the first.
unset DIABLO_TAPPED
copy=$DIABLO_RESULTS/$(printf '%s ' "$PWD" "$name" "$@" | cksum | tr ' ' -)
: >"$copy.printed"

keep() {
  trap '' PIPE
  tee -a "$copy.printed" 2>/dev/null
}
{ { "$name" "$@"; echo $? >"$copy.status"; } 2>&1 >&3 3>&- | keep >&2 3>&-; } 3>&1 | keep
exit "$(cat "$copy.status")"
