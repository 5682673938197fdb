#!/bin/sh
test "$(sh slug.sh 'Hello, World')" = hello-world
