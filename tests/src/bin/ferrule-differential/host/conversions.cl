// `convert_*`. Every value is widened exactly, and then rounded once.

#include "overloads.h"

// The nearest float, or its neighbour if that one is on the wrong side.
#define ROUND_TO_FLOAT(T, ...) \
    static T T##_rte(exact a) { return a; } \
    static T T##_rtp(exact a) { T r = a; return r < a ? nextafter(r, (T)INFINITY) : r; } \
    static T T##_rtn(exact a) { T r = a; return r > a ? nextafter(r, (T)-INFINITY) : r; } \
    static T T##_rtz(exact a) { return a < 0 ? T##_rtp(a) : T##_rtn(a); } \
    static T T##_default(exact a) { return T##_rte(a); }
FLOATS(ROUND_TO_FLOAT)

// A value with a fraction came from a float type, so a double holds it.
#define WHOLE(f, a) ((double)(a) == (a) ? (exact)__builtin_##f((double)(a)) : (a))
#define ROUND_TO_INTEGER(T, mode, f, LOW, HIGH) \
    static T T##mode(exact a) { return (__int128)WHOLE(f, a); } \
    static T T##_sat##mode(exact a) { return a != a ? 0 : a <= LOW ? LOW : a >= HIGH ? HIGH : T##mode(a); }
#define ROUNDINGS_TO_INTEGER(T, U, ...) \
    ROUND_TO_INTEGER(T, _default, trunc, __VA_ARGS__) ROUND_TO_INTEGER(T, _rte, rint, __VA_ARGS__) \
    ROUND_TO_INTEGER(T, _rtz, trunc, __VA_ARGS__) ROUND_TO_INTEGER(T, _rtp, ceil, __VA_ARGS__) \
    ROUND_TO_INTEGER(T, _rtn, floor, __VA_ARGS__)
INTEGERS(ROUNDINGS_TO_INTEGER)

#define VECTOR_CONVERT(N, T, suffix, round, FROM) BUILT_IN T##N convert_##T##N##suffix(FROM##N a) LANES(N, T, round(a[i]))
#define CONVERT(FROM, T, suffix, round) \
    BUILT_IN T convert_##T##suffix(FROM a) { return round(a); } WIDTHS(VECTOR_CONVERT, T, suffix, round, FROM)
#define FROM_EACH(...) \
    CONVERT(char, __VA_ARGS__) CONVERT(uchar, __VA_ARGS__) CONVERT(short, __VA_ARGS__) CONVERT(ushort, __VA_ARGS__) \
    CONVERT(int, __VA_ARGS__) CONVERT(uint, __VA_ARGS__) CONVERT(long, __VA_ARGS__) CONVERT(ulong, __VA_ARGS__) \
    CONVERT(half, __VA_ARGS__) CONVERT(float, __VA_ARGS__) CONVERT(double, __VA_ARGS__)
#define ROUNDED(T, sat) \
    FROM_EACH(T, sat, T##sat##_default) FROM_EACH(T, sat##_rte, T##sat##_rte) FROM_EACH(T, sat##_rtz, T##sat##_rtz) \
    FROM_EACH(T, sat##_rtp, T##sat##_rtp) FROM_EACH(T, sat##_rtn, T##sat##_rtn)
#define TO_FLOAT(T, ...) ROUNDED(T, )
#define TO_INTEGER(T, ...) ROUNDED(T, ) ROUNDED(T, _sat)
FLOATS(TO_FLOAT)
INTEGERS(TO_INTEGER)
