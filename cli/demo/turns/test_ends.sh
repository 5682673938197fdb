#!/bin/sh
slug=$(sh slug.sh '(Hello, World!)')
test "$slug" = hello-world || { echo "assertion failed: got $slug" && exit 1; }
