// What `integers.rs` calls.

#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

long __ferrule_sub_sat(long a, long b) {
    long wrapped = (ulong)a - (ulong)b;
    return ((a ^ b) & (a ^ wrapped)) >= 0 ? wrapped : a < 0 ? LONG_MIN : LONG_MAX;
}

// The sum has 128 bits, and fits if its upper half only repeats the sign of the lower.
long __ferrule_mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? low : high < 0 ? LONG_MIN : LONG_MAX;
}

uint __builtin_IB_get_simd_id(void) __attribute__((const));

// The code generator takes a lane's number for any 16 bits. This spreads one that is never set.
uint __ferrule_hidden_zero(void) {
    return -(__builtin_IB_get_simd_id() >> 15);
}

#pragma clang attribute pop
