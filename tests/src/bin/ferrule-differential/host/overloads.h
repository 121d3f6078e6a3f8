// Macros that define a built-in function for many types.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define BUILT_IN __attribute__((overloadable))

// A float of 113 bits, which holds every value of every OpenCL type.
typedef long double exact;

// Each integer type, with its unsigned form and its range.
#define INTEGERS(M) \
    M(char, uchar, CHAR_MIN, CHAR_MAX) M(uchar, uchar, 0, UCHAR_MAX) \
    M(short, ushort, SHRT_MIN, SHRT_MAX) M(ushort, ushort, 0, USHRT_MAX) \
    M(int, uint, INT_MIN, INT_MAX) M(uint, uint, 0, UINT_MAX) \
    M(long, ulong, LONG_MIN, LONG_MAX) M(ulong, ulong, 0, ULONG_MAX)

// Each float type, with the unsigned and signed integers of its size, and its least normal number.
#define FLOATS(M) M(half, ushort, short, 0x1p-14) M(float, uint, int, FLT_MIN) M(double, ulong, long, DBL_MIN)

#define WIDTHS(M, ...) M(2, __VA_ARGS__) M(3, __VA_ARGS__) M(4, __VA_ARGS__) M(8, __VA_ARGS__) M(16, __VA_ARGS__)

// A function's body that computes each lane `i` of a vector.
#define LANES(N, R, lane) { R##N r; for (int i = 0; i < N; i++) r[i] = lane; return r; }

#define VECTOR1(N, R, f, A) BUILT_IN R##N f(A##N a) LANES(N, R, f(a[i]))
#define VECTOR2(N, R, f, A, B) BUILT_IN R##N f(A##N a, B##N b) LANES(N, R, f(a[i], b[i]))
#define VECTOR3(N, R, f) BUILT_IN R##N f(R##N a, R##N b, R##N c) LANES(N, R, f(a[i], b[i], c[i]))

// A function of the scalars `a`, `b` and `c`, and of vectors lane by lane.
#define UNARY(R, f, A, result) BUILT_IN R f(A a) { return result; } WIDTHS(VECTOR1, R, f, A)
#define BINARY(R, f, A, B, result) BUILT_IN R f(A a, B b) { return result; } WIDTHS(VECTOR2, R, f, A, B)
#define TERNARY(R, f, result) BUILT_IN R f(R a, R b, R c) { return result; } WIDTHS(VECTOR3, R, f)

#define MIN(a, b) ((b) < (a) ? (b) : (a))
#define MAX(a, b) ((b) > (a) ? (b) : (a))
#define CLAMP(a, low, high) MIN(MAX(a, low), high)
