// options: -cl-std=CL1.2 -cl-opt-disable
// group: 64
constant uint k_table7[] = {2660275308u, 4294966776u, 512u, 2098177u, 4294967233u, 34u, 2396959485u, 4294967295u, 4294967263u};
typedef struct { int16 m0; ulong2 m1[4]; uint2 m2; } k_record;
kernel void k(ulong arg0_ulong, global const float *in0_float, global const ulong2 *in0_ulong2, global const float *in1_float, global const ulong2 *in1_ulong2, global const float2 *in2_float2, global const int16 *in2_int16, global const float *in3_float, global const ulong2 *in3_ulong2, global ulong2 *out19_ulong2, global float2 *out20_float2) {
    int i = get_global_id(0);
    int n1 = (uint)(int)get_global_id(0) % 8;
    long v3 = LONG_MIN;
    k_record s8 = {((int16)(INT_MIN, (-1), (-983549132), (-33554431), 33649870, (-1), 3, 2147483647, 40, 2147483647, (-69206017), 0, 1, 492429, 1, 0)), {in1_ulong2[i], in0_ulong2[i], ((ulong2)(41UL)), ((ulong2)(19UL, 51UL))}, ((uint2)((uint)v3))};
    k_record s9 = {in2_int16[get_group_id(0)], {((ulong2)((ulong)k_table7[n1])), ((ulong2)(12527567667129874168UL, 18446744073709551561UL)), in1_ulong2[i], in3_ulong2[i]}, s8.m2};
    int c10 = 0;
    long c15 = 0;
    for (c10 = 0; c10 < (arg0_ulong & 3); c10++) {
        if ((float)get_local_size(0) > in3_float[163] && (-8.57642f) != 0) continue;
    }
    c15 = 0;
    if ((1 & 6) == 0) goto label13;
    label11:;
    if ((9223372036854775807L < (long)k_table7[(uint)(n1 + 1)]) && c15++ < 5) goto label11;
    label12:;
    out19_ulong2[191 - i] = s8.m1[((uint)n1 % 4)];
    if (in0_float[i] >= (float)c10) goto label14;
    label13:;
    out20_float2[i] = in2_float2[i];
    label14:;
    s9 = ((ulong)get_global_id(0) & 1) ? s8 : s9;
    s9 = ((-0.0f) > in1_float[get_group_id(0)] && in1_float[i] != 0) ? s8 : s9;
}
