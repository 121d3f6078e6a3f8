// options: -cl-std=CL1.2
// group: 48
typedef struct { ulong m0; long m1[2]; char m2; long m3; } k_record;
__attribute__((noinline)) long k_function31(long p28, short p29, k_record s30) {
    int a32[20] = {(int)get_local_id(0), 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1};
    int c35 = 0;
    int c48 = 0;
    c35 = 0;
    if (1 < a32[((uint)s30.m1[(1UL & 1)] % 20)]) goto inside33;
    for (; c35 < ((2560u - 1u) & 3); c35++) {
        inside33:;
        c48 = 0;
        label43:;
        label44:;
        if ((uint)s30.m1[((uchar)16 & 1)] % 3 != 1) return p28;
        label45:;
        label46:;
        a32[((ushort)get_local_id(0) % 20)] ^= 1;
        label47:;
        p28 ^= s30.m1[((uint)c35 % 2)];
    }
    s30.m1[(1UL % 2)] ^= 1L;
    after34:;
    return 1L;
}
__attribute__((intel_reqd_sub_group_size(32)))
kernel void k(ulong arg1_ulong, global const ulong *in0_ulong, global const ushort *in1_ushort, global const ulong *in2_ulong, global const long *in3_long, global const ulong *in3_ulong, global const char *in5_char, global ulong *out25_ulong, global long *out61_long) {
    int i = get_global_id(0);
    long v4 = as_long(3457230094175784184UL * in3_ulong[get_group_id(0)]);
    k_record s8 = {in2_ulong[get_group_id(0)], {v4, v4}, in5_char[i], 1L};
    k_record s9 = {in0_ulong[i], {in3_long[i], v4}, (char)1, 1L};
    local ulong counters15[8];
    short c26 = 0;
    if (get_local_id(0) < 8) counters15[get_local_id(0)] = 1UL;
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((char)1 >= (char)1) atom_dec(counters15 + (1UL % 8));
    barrier(CLK_LOCAL_MEM_FENCE);
    out25_ulong[i] = counters15[i % 8];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (c26 = 0; c26 < (arg1_ulong % 5); c26++) {
        s9.m1[(in1_ushort[i] % 2)] ^= k_function31(1L, (short)1, s8);
        s8.m1[min(s9.m0, 1UL)] = (long)get_local_size(0);
    }
    out61_long[i] = v4;
}
