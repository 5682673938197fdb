#!/bin/sh
test "$(sh slug.sh 'two words')" = two-words
