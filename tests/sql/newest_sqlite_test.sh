#!/usr/bin/env bash
# Runs the differential tests again on conda-forge's newest SQLite, whose planner offers Weft's tables other terms
# than the system's does. `./dev peers` installs it.
set -euo pipefail
build=$1
libraries=$PWD/build/peers/sqlite/lib
if [[ ! -e $libraries/libsqlite3.so.0 ]]; then
    echo "Skipped: ./dev peers has not installed the newest SQLite."
    exit 77
fi
export LD_LIBRARY_PATH=$libraries
for test in "$build"/tests/sql/{dialect,equivalence,executor,outer_join}_test; do
    [[ $(ldd "$test") == *"$libraries/libsqlite3.so.0"* ]] || {
        echo "$test does not load the newest SQLite."
        exit 1
    }
    "$test"
done
