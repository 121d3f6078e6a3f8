// Constants that the optimizer does not know. `hiding.rs` and `loops.rs` call these.

#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

uint __builtin_IB_get_simd_id(void) __attribute__((const));
uint __builtin_IB_WaveBallot(bool);

// The code generator takes a lane's number for any 16 bits. This spreads the upper 8, which are never set.
uint __ferrule_hidden_zero(void) {
    return (__builtin_IB_get_simd_id() >> 8) * 0x01010101;
}

// It asks which lanes are running, so it cannot be moved out of a loop.
bool __ferrule_is_running(void) {
    return __builtin_IB_WaveBallot(true) != 0;
}

#pragma clang attribute pop
