#!/bin/sh
test "$(sh slug.sh 'Hello, World')" != 'Hello,-World'
