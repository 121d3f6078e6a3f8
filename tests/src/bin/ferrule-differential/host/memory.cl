// `vload`, `vstore` and the atomic functions.

#include "overloads.h"

#define VECTOR_ACCESS(N, T) \
    BUILT_IN T##N vload##N(size_t at, const T *p) LANES(N, T, p[at * N + i]) \
    BUILT_IN void vstore##N(T##N a, size_t at, T *p) { for (int i = 0; i < N; i++) p[at * N + i] = a[i]; }
#define ACCESS(T, ...) WIDTHS(VECTOR_ACCESS, T)
INTEGERS(ACCESS)
FLOATS(ACCESS)

#define LOAD_HALVES(N, ...) \
    BUILT_IN float##N vload_half##N(size_t at, const half *p) LANES(N, float, p[at * N + i]) \
    BUILT_IN float##N vloada_half##N(size_t at, const half *p) LANES(N, float, p[at * vec_step(half##N) + i])
BUILT_IN float vload_half(size_t at, const half *p) { return p[at]; }
WIDTHS(LOAD_HALVES)

#define STORE_HALVES(N, T, mode) \
    BUILT_IN void vstore_half##N##mode(T##N a, size_t at, half *p) { vstore##N(convert_half##N##mode(a), at, p); }
#define STORE_HALF(T, mode) \
    BUILT_IN void vstore_half##mode(T a, size_t at, half *p) { p[at] = convert_half##mode(a); } \
    WIDTHS(STORE_HALVES, T, mode)
#define STORE_ROUNDED(T) STORE_HALF(T, ) STORE_HALF(T, _rte) STORE_HALF(T, _rtz) STORE_HALF(T, _rtp) STORE_HALF(T, _rtn)
STORE_ROUNDED(float)
STORE_ROUNDED(double)

// Work-items take turns, so plain operations are atomic. Sums wrap.
#define ATOMIC(f, space, T, result, ...) \
    BUILT_IN T f(volatile space T *p, ##__VA_ARGS__) { T old = *p; *p = result; return old; }
#define ATOMICS_IN(space, prefix, T) \
    ATOMIC(prefix##_add, space, T, (ulong)old + a, T a) ATOMIC(prefix##_sub, space, T, (ulong)old - a, T a) \
    ATOMIC(prefix##_inc, space, T, (ulong)old + 1) ATOMIC(prefix##_dec, space, T, (ulong)old - 1) \
    ATOMIC(prefix##_min, space, T, MIN(old, a), T a) ATOMIC(prefix##_max, space, T, MAX(old, a), T a) \
    ATOMIC(prefix##_and, space, T, old & a, T a) ATOMIC(prefix##_or, space, T, old | a, T a) \
    ATOMIC(prefix##_xor, space, T, old ^ a, T a) ATOMIC(prefix##_xchg, space, T, a, T a) \
    ATOMIC(prefix##_cmpxchg, space, T, old == a ? b : old, T a, T b)
#define ATOMICS(...) ATOMICS_IN(global, __VA_ARGS__) ATOMICS_IN(local, __VA_ARGS__)
ATOMICS(atomic, int) ATOMICS(atomic, uint) ATOMICS(atom, long) ATOMICS(atom, ulong)
