#!/bin/sh
# Seeds, builds and runs the fuzz targets: run.sh [SECONDS [TARGET...]]. Stops at the first finding.
set -eu
cd "$(dirname "$0")"
seconds=${1:-600}
[ $# -eq 0 ] || shift
command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
targets=${*:-$(cargo fuzz list)}

cargo run --quiet --example seed -- ../gpu-binfmt/tests/fixtures/[0-9]*/*
# Compiling each input for the host would leave time for few. Set `eager` to fuzz that too.
export FERRULE_SIM_JIT="${FERRULE_SIM_JIT:-off}"
for target in $targets; do
    case $target in api | batches | kernels)
        # These look for the simulator's other files in the folder above their own.
        folder=${CARGO_TARGET_DIR:-target}/$(rustc --print host-tuple)
        mkdir -p "$folder"
        ln -sf "$(realpath "${BUILT:-../target/release}")/libgpu_shim.so" "$folder"
        ln -sf "$(realpath "${BUILT:-../target/release}")/ferrule-jit" "$folder"
    esac
    dictionary=
    [ ! -f "$target.dict" ] || dictionary="-dict=$target.dict"
    # With no sanitizer, it needs no nightly compiler. `make valgrind` looks for bad accesses.
    cargo fuzz run --sanitizer none --codegen-units 16 "$target" -- -max_total_time="$seconds" -timeout=10 \
        -rss_limit_mb=512 -malloc_limit_mb=512 -print_final_stats=1 -verbosity=0 $dictionary
done
