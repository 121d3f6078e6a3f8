// The integer, float and relational built-in functions, as the specification words them.

#include "overloads.h"

#define BITS(T) (8 * (int)sizeof(T))
#define WIDE(a) ((__int128)(a))

// A product of two ulongs needs all 128 bits. Any other fits with its sign.
#define PRODUCT(T, a, b) __builtin_choose_expr((T)-1 > 0, (unsigned __int128)(a) * (b), WIDE(a) * (b))

#define INTEGER_FUNCTIONS(T, U, LOW, HIGH) \
    UNARY(U, abs, T, MAX(WIDE(a), -WIDE(a))) \
    UNARY(T, clz, T, a ? __builtin_clzl((U)a) - (64 - BITS(T)) : BITS(T)) \
    UNARY(T, popcount, T, __builtin_popcountl((U)a)) \
    BINARY(U, abs_diff, T, T, WIDE(MAX(a, b)) - MIN(a, b)) \
    BINARY(T, add_sat, T, T, CLAMP(WIDE(a) + b, LOW, HIGH)) \
    BINARY(T, sub_sat, T, T, CLAMP(WIDE(a) - b, LOW, HIGH)) \
    BINARY(T, hadd, T, T, (WIDE(a) + b) >> 1) \
    BINARY(T, rhadd, T, T, (WIDE(a) + b + 1) >> 1) \
    BINARY(T, min, T, T, MIN(a, b)) \
    BINARY(T, max, T, T, MAX(a, b)) \
    BINARY(T, mul_hi, T, T, PRODUCT(T, a, b) >> BITS(T)) \
    BINARY(T, rotate, T, T, ((unsigned __int128)(U)a << BITS(T) | (U)a) >> (BITS(T) - (U)b % BITS(T))) \
    TERNARY(T, mad_hi, (U)mul_hi(a, b) + (U)c) \
    TERNARY(T, mad_sat, CLAMP(PRODUCT(T, a, b) + c, LOW, HIGH)) \
    TERNARY(T, clamp, CLAMP(a, b, c)) \
    TERNARY(T, bitselect, (a & ~c) | (b & c))
INTEGERS(INTEGER_FUNCTIONS)

BINARY(int, mul24, int, int, a * b)
BINARY(uint, mul24, uint, uint, a * b)
TERNARY(int, mad24, a * b + c)
TERNARY(uint, mad24, a * b + c)

#define UPSAMPLE(R, T, U) \
    BINARY(R, upsample, T, U, (ulong)a << BITS(T) | b) BINARY(u##R, upsample, U, U, (ulong)a << BITS(T) | b)
UPSAMPLE(short, char, uchar)
UPSAMPLE(int, short, ushort)
UPSAMPLE(long, int, uint)

// A test gives 1 for a scalar, and -1 in a vector's lane.
#define VECTOR_TEST1(N, S, f, T) BUILT_IN S##N f(T##N a) LANES(N, S, -f(a[i]))
#define VECTOR_TEST2(N, S, f, T) BUILT_IN S##N f(T##N a, T##N b) LANES(N, S, -f(a[i], b[i]))
#define TEST1(S, f, T, holds) BUILT_IN int f(T a) { return holds; } WIDTHS(VECTOR_TEST1, S, f, T)
#define TEST2(S, f, T, holds) BUILT_IN int f(T a, T b) { return holds; } WIDTHS(VECTOR_TEST2, S, f, T)

// The C library's functions of doubles are exact for the narrower types too. Only `fma` would round twice.
static BUILT_IN half fused(half a, half b, half c) { return (exact)a * b + c; }
static BUILT_IN float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
static BUILT_IN double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }

#define FROM_C1(T, f) UNARY(T, f, T, __builtin_##f(a))
#define FROM_C2(T, f) BINARY(T, f, T, T, __builtin_##f(a, b))

#define FLOAT_FUNCTIONS(T, U, S, LEAST_NORMAL) \
    FROM_C1(T, fabs) FROM_C1(T, floor) FROM_C1(T, ceil) FROM_C1(T, trunc) FROM_C1(T, rint) \
    FROM_C1(T, round) FROM_C1(T, sqrt) FROM_C1(T, logb) \
    FROM_C2(T, fmin) FROM_C2(T, fmax) FROM_C2(T, copysign) FROM_C2(T, fmod) FROM_C2(T, remainder) \
    TEST1(S, isnan, T, a != a) \
    TEST1(S, isinf, T, fabs(a) == INFINITY) \
    TEST1(S, isfinite, T, fabs(a) < INFINITY) \
    TEST1(S, isnormal, T, isfinite(a) && fabs(a) >= LEAST_NORMAL) \
    TEST1(S, signbit, T, as_##S(a) < 0) \
    TEST2(S, isunordered, T, a != a || b != b) \
    TEST2(S, islessgreater, T, a < b || a > b) \
    UNARY(T, sign, T, a != a ? 0 : a > 0 ? 1 : a < 0 ? -1 : a) \
    BINARY(T, step, T, T, b < a ? 0 : 1) \
    BINARY(T, fdim, T, T, a <= b ? 0 : a - b) \
    BINARY(T, maxmag, T, T, fabs(a) > fabs(b) ? a : fabs(b) > fabs(a) ? b : fmax(a, b)) \
    BINARY(T, minmag, T, T, fabs(a) < fabs(b) ? a : fabs(b) < fabs(a) ? b : fmin(a, b)) \
    BINARY(T, ldexp, T, int, __builtin_ldexp(a, b)) \
    BINARY(T, nextafter, T, T, isunordered(a, b) ? a + b : a == b ? b \
        : a == 0 ? copysign(as_##T((U)1), b) : as_##T((U)(as_##U(a) + ((a < b) == (a > 0) ? 1 : -1)))) \
    TERNARY(T, fma, fused(a, b, c)) \
    TERNARY(T, clamp, fmin(fmax(a, b), c))
FLOATS(FLOAT_FUNCTIONS)

// `select`, `any` and `all` look at the sign of a vector's lanes.
#define VECTOR_SELECT(N, T, S) BUILT_IN T##N select(T##N a, T##N b, S##N c) LANES(N, T, c[i] < 0 ? b[i] : a[i])
#define SELECT(T, S) BUILT_IN T select(T a, T b, S c) { return c ? b : a; } WIDTHS(VECTOR_SELECT, T, S)
#define VECTOR_SIGNS(N, S) \
    BUILT_IN int any(S##N a) { int r = 0; for (int i = 0; i < N; i++) r |= a[i] < 0; return r; } \
    BUILT_IN int all(S##N a) { return !any(~a); }
#define SIGNS(S) SELECT(S, S) SELECT(u##S, S) WIDTHS(VECTOR_SIGNS, S) \
    BUILT_IN int any(S a) { return a < 0; } BUILT_IN int all(S a) { return a < 0; }
SIGNS(char) SIGNS(short) SIGNS(int) SIGNS(long)
SELECT(half, short) SELECT(float, int) SELECT(double, long)

#define SHUFFLE(N, M, T, U) \
    BUILT_IN T##N shuffle(T##M a, U##N mask) LANES(N, T, a[mask[i] % M]) \
    BUILT_IN T##N shuffle2(T##M a, T##M b, U##N mask) LANES(N, T, (mask[i] & M ? b : a)[mask[i] % M])
#define SHUFFLES(T, U, ...) \
    WIDTHS(SHUFFLE, 2, T, U) WIDTHS(SHUFFLE, 4, T, U) WIDTHS(SHUFFLE, 8, T, U) WIDTHS(SHUFFLE, 16, T, U)
INTEGERS(SHUFFLES)
FLOATS(SHUFFLES)
