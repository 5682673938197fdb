#!/bin/sh
# Cargo starts each program through this. Those that hold tests get the names to run.
# shellcheck disable=SC2086
case $1 in
*/deps/*) exec "$@" $DIABLO_NAMES ;;
*) exec "$@" ;;
esac
