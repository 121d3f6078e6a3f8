// options: -cl-std=CL1.2
// group: 24
constant int k_table6[] = {1074266112, 1165792534, 1, (-1), 39, 14, 58, (-1), 2147483647};
typedef struct __attribute__((packed)) { int16 m0; ulong m1; } k_record;
ulong k_function13(ulong p10, uint16 p11, k_record s12) {
    s12.m1 ^= (ulong)(int)s12.m1;
    return (ulong)((ulong)(((long3)(137538735390510L))).s2 - (long)s12.m1);
}
__attribute__((noinline)) uint k_function24(uint p21, ulong16 p22, k_record s23) {
    int c28 = 0;
    c28 = 0;
    if (2305843009213693951L > (-8036763345175415582L) && (long)c28 != 0) goto inside26;
    for (; c28 < (add_sat(p21, p21) % 5); c28++) {
        s23.m1 = s23.m1;
        inside26:;
        s23.m0 ^= s23.m0;
        if (c28 < (int)p21) continue;
    }
    p22 = ((ulong16)((ulong)c28));
    after27:;
    p21 -= 14u;
    return p21;
}
kernel void k(ulong arg0_ulong, long3 arg1_long3, ulong arg1_ulong, long arg2_long, uint arg2_uint, ulong arg2_ulong, global const long *in0_long, global const long3 *in0_long3, global const uint *in0_uint, global const uint16 *in0_uint16, global const int3 *in1_int3, global const long *in1_long, global const long4 *in1_long4, global const uint *in1_uint, global const int *in2_int, global const int3 *in2_int3, global const long *in2_long, global const long16 *in2_long16, global const uint *in2_uint, global const ulong *in2_ulong, global const int *in3_int, global const int3 *in3_int3, global const long4 *in3_long4, global const uint *in3_uint, global const ulong *in3_ulong, global int3 *out15_int3, global uint4 *out16_uint4, global int16 *out17_int16, global long16 *out29_long16, global long3 *out30_long3, global uint3 *out31_uint3, global long3 *out32_long3, global long16 *out33_long16, global int16 *out34_int16, global ulong *out35_ulong, global int16 *out36_int16, global ulong *out37_ulong) {
    size_t i = get_global_id(0);
    long16 v1 = ((long16)(arg1_long3, ((long3)((-9223372036854775807L), 1L, 8589934657L)), in3_long4[177], arg2_long, in0_long[55], in1_long4[101]));
    long3 v2 = in0_long3[i];
    uint3 v3 = convert_uint3_sat_rte(in1_int3[i]);
    long3 v4 = v2;
    long16 a5[2] = {((long16)(9223370937343148032L, 31L, 0L, 1152921504606846976L, 3451423319089828513L, 5605106729711191873L, (-1L), 8984797780346798742L, (-69L), 3L, 268468223L, 7856026332929256324L, 3481959765974902972L, 16777216L, 384835510281601065L, (-1602997821181657430L))), ((long16)((-9222809086901354495L), LONG_MIN, (-4014357706221616523L), 38L, 270532609L, 5141220191983230996L, (-1381397650613L), (-9223372036854775807L), 39L, 2869216118811528924L, 137438953473L, 0L, 5369649182609965458L, 34L, 0L, 7354633L))};
    k_record s7 = {((int16)((-1))), arg2_ulong};
    k_record s8 = {s7.m0, s7.m1};
    ulong c9 = 0;
    ulong c20 = 0;
    for (c9 = 0; c9 < 4; c9++) {
        a5[(4294927115u % 2)] ^= in2_long16[i];
        switch ((k_function13((ulong)k_table6[(s7.m1 % 9)], in0_uint16[i], s8) & 3)) {
            case 5:;
            out15_int3[i] = (((int3)(((int2)((int)s7.m1)), in2_int[i])) & in1_int3[i]);
            break;
            case 1:;
            s8.m1 = in2_ulong[i];
            if (i < 191) vstore3((((uint3)((uint)k_table6[(in3_uint[get_group_id(0)] % 9)])) & v3), i, (global uint *)out16_uint4 + 3);
            break;
            case 2:;
            if ((ulong)(c9 ^ in3_uint[i]) > (ulong)((ulong)get_global_id(0) > in3_ulong[i]) && s7.m1 != 0) {
                s8.m0.sf18 = in2_int3[i];
            } else {
                a5[(in2_uint[i] % 2)] ^= in2_long16[i];
            }
            v2 ^= convert_long3(in3_int3[i]);
            break;
            case 3:;
            out17_int16[i ^ 1] = (convert_int3(v4)).s1112222100202011;
            break;
        }
        if (!(in2_int[39] <= in3_int[147]) || k_table6[(in3_uint[137] % 9)] == in2_int[39]) break;
        c20 = 0;
        if ((long)(s8.m1 + arg1_ulong) >= in0_long[i]) goto inside18;
        for (; c20 < (c9 & 3); c20++) {
            if (((int)get_global_id(0) & 6) == 0) {
                if (in2_long[get_group_id(0)] > (-68L) && in1_long[i] != 0) s8 = (k_record){s8.m0, arg0_ulong};
                a5[0] ^= (((long3)(LONG_MIN, 256L, 6067532614379948572L))).s1100101112102210;
            } else {
                v3[(in3_uint[get_group_id(0)] % 3)] = k_function24((uint)s8.m1, ((ulong16)((ulong)c9)), s7);
                s7 = (in1_uint[i] < (uint)c9) ? s8 : s7;
            }
            inside18:;
            if (i < 191) vstore16(v1, i, (global long *)out29_long16 + 0);
            if (!(in1_uint[i] <= in0_uint[get_group_id(0)]) || arg2_uint == in1_uint[i]) break;
        }
        s8 = (in3_int[get_group_id(0)] > in3_int[i] && k_table6[((uint)c20 & 7)] != 0) ? s7 : s8;
        after19:;
    }
    out30_long3[i] = v2;
    out31_uint3[i] = v3;
    out32_long3[i] = v4;
    out33_long16[i] = a5[i % 2];
    out34_int16[i] = s7.m0;
    out35_ulong[i] = s7.m1;
    out36_int16[i] = s8.m0;
    out37_ulong[i] = s8.m1;
}
