// What `integers.rs` calls.

#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

long __ferrule_sub_sat_long(long a, long b) {
    long wrapped = (ulong)a - (ulong)b;
    return ((a ^ b) & (a ^ wrapped)) >= 0 ? wrapped : a < 0 ? LONG_MIN : LONG_MAX;
}

// The sum has 128 bits, and fits if its upper half only repeats the sign of the lower.
long __ferrule_mad_sat_long(long a, long b, long c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? low : high < 0 ? LONG_MIN : LONG_MAX;
}

ulong __ferrule_rhadd_ulong(ulong a, ulong b) {
    return (a | b) - ((a ^ b) >> 1);
}

ushort __ferrule_mul_hi_ushort(ushort a, ushort b) {
    return (uint)a * b >> 16;
}

ushort __ferrule_mad_hi_ushort(ushort a, ushort b, ushort c) {
    return __ferrule_mul_hi_ushort(a, b) + c;
}

ushort __ferrule_mad_sat_ushort(ushort a, ushort b, ushort c) {
    return min((uint)a * b + c, (uint)USHRT_MAX);
}

uint __builtin_IB_get_simd_size(void) __attribute__((const));

uint __ferrule_of_own_lanes(uint bits) {
    return bits & UINT_MAX >> (32 - __builtin_IB_get_simd_size());
}

#pragma clang attribute pop
