#!/bin/sh
# Seeds, builds and runs the fuzz targets: run.sh [SECONDS [TARGET...]]. Stops at the first finding.
set -eu
cd "$(dirname "$0")"
seconds=${1:-600}
[ $# -eq 0 ] || shift
command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
targets=${*:-$(cargo fuzz list)}

cargo run --quiet --example seed -- ../gpu-binfmt/tests/fixtures/[0-9]*/*
for target in $targets; do
    dictionary=
    [ ! -f "$target.dict" ] || dictionary="-dict=$target.dict"
    # The code under test has no `unsafe`, so it needs no sanitizer and no nightly compiler.
    cargo fuzz run --sanitizer none --codegen-units 16 "$target" -- -max_total_time="$seconds" -timeout=10 \
        -rss_limit_mb=512 -malloc_limit_mb=512 -print_final_stats=1 -verbosity=0 $dictionary
done
