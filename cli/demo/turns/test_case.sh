#!/bin/sh
test "$(sh slug.sh 'Big News')" = big-news
