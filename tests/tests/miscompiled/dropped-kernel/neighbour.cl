// options: -cl-std=CL1.2
// group: 24
typedef struct { uchar3 m0; uint3 m1[3]; uchar m2[2]; int m3; } k_record;
ushort3 k_function21(ushort3 p18, uint2 p19, k_record s20) {
    s20.m2[min((uchar)s20.m3, (uchar)1)] = s20.m2[((2147483647u / ((uint)s20.m3 | (uint)1)) % 2)];
    p19 = as_uint2((((uchar3)((uchar)s20.m2[(128u & 1)]))).s10000100);
    return (rotate(((ushort3)((ushort)s20.m2[0])), as_ushort3((((ushort3)((ushort)16)) - convert_ushort3_rtn((fabs(((double3)((-0.5)))) < ((double3)(65535.0)) ? fabs(((double3)((-0.5)))) : (double3)1))))));
}
int k_function16(int p13, half3 p14, k_record s15) {
    uint c17 = 0;
    c17 = 0;
    do {
        s15.m0.s01 = as_uchar2(as_uchar2(((uchar2)((uchar)177)) + ((uchar2)((uchar)159))) < ((uchar2)((uchar)c17)));
        p14 -= as_half3((k_function21(((ushort3)((ushort)p13)), ((uint2)(1526031226u)), s15) & ((ushort3)((ushort)64511))));
    } while (c17++ < ((uchar)s15.m3 % 5));
    return p13;
}
__attribute__((intel_reqd_sub_group_size(32)))
__attribute__((reqd_work_group_size(24, 1, 1)))
kernel void k(double3 arg0_double3, uint arg0_uint, int arg1_int, int arg2_int, uint3 arg2_uint3, global const double *in0_double, global const double3 *in0_double3, global const half *in0_half, global const int *in0_int, global const uchar *in0_uchar, global const uint *in0_uint, global const uint3 *in0_uint3, global const double *in1_double, global const double3 *in1_double3, global const half *in1_half, global const int *in1_int, global const uchar *in1_uchar, global const uchar3 *in1_uchar3, global const uint *in1_uint, global const uint3 *in1_uint3, global const half2 *in2_half2, global const uchar3 *in2_uchar3, global const uint *in2_uint, global const uint3 *in2_uint3, global const half *in3_half, global const uint *in3_uint, global const uint3 *in3_uint3, global double3 *out10_double3, global uchar3 *out12_uchar3, global half2 *out22_half2, global uint *out23_uint, global double3 *out24_double3, global uchar3 *out25_uchar3, global uint3 *out26_uint3, global uchar *out27_uchar, global int *out28_int, global uchar3 *out29_uchar3, global uint3 *out30_uint3, global uchar *out31_uchar, global int *out32_int, global int *out9_int) {
    size_t i = get_global_id(0);
    uint n1 = (uint)(uint)(convert_half_rtp(in1_int[i]) > convert_half_rtp((in3_half[i] * (half)0.0f + in0_half[i]))) % 8;
    half2 v2 = in2_half2[61];
    uint v3 = (arg2_uint3).s1;
    double3 v4 = (in1_double3[i] * arg0_double3);
    k_record s5 = {((uchar3)((uchar)v3)), {in0_uint3[i], in1_uint3[i], in3_uint3[i]}, {(uchar)129, in0_uchar[i]}, in0_int[i]};
    k_record s6 = {in2_uchar3[i], {s5.m1[min((uint)s5.m3, 2u)], in1_uint3[i], arg2_uint3}, {s5.m2[(arg0_uint % 2)], in1_uchar[i]}, arg1_int};
    local uchar3 shared7[24];
    shared7[get_local_id(0)] = ((uchar3)((uchar)3));
    barrier(CLK_LOCAL_MEM_FENCE);
    int c8 = 0;
    uchar c11 = 0;
    c8 = 0;
    do {
        out9_int[i] = (-134217855);
        out10_double3[i] = in0_double3[i];
    } while (c8++ < min(s5.m2[min(n1, 1u)], (uchar)4));
    for (c11 = 0; c11 < ((in1_uint[19] >> (in2_uint[94] & 31u)) & 3); c11++) {
        {
            uchar3 next = vload3(((in3_uint[i] + (uint)s5.m2[(in0_uint[i] % 2)]) % 191), (global const uchar *)in1_uchar3 + 0);
            barrier(CLK_LOCAL_MEM_FENCE);
            shared7[get_local_id(0) ^ 1] = next;
            barrier(CLK_LOCAL_MEM_FENCE);
            out12_uchar3[i] = shared7[(23 - n1)];
        }
        if (in2_uint[90] >= 2147483648u) continue;
        s5.m1[0] += (((uint3)(53u, 2772587074u, 51u)) >> in1_uint3[i]);
    }
    if ((1.0 * in0_double[i]) >= in1_double[i]) s6 = (k_record){((uchar3)((uchar)240, (uchar)0, (uchar)48)), {in2_uint3[i], ((uint3)((uint)s5.m3)), s5.m1[(in2_uint[i] & 1)]}, {in0_uchar[i], s5.m2[((uchar)get_local_id(0) % 2)]}, s6.m3};
    s5.m1[(in0_uchar[72] & 1)] -= convert_uint3_rtn(as_uint3(((uint3)(262656u)) * convert_uint3_sat(in1_double3[7]) + vload3(45, (global const uint *)in1_uint3 + 2)));
    s6 = ((s5.m3 & ~arg2_int) % 3 != 1) ? s5 : s6;
    s5.m3 = k_function16(convert_int_sat_rtz(in1_half[i]), ((half3)((half)s5.m2[(c11 & 1)])), s6);
    out22_half2[i] = v2;
    out23_uint[i] = v3;
    out24_double3[i] = v4;
    out25_uchar3[i] = s5.m0;
    out26_uint3[i] = s5.m1[i % 3];
    out27_uchar[i] = s5.m2[i % 2];
    out28_int[i] = s5.m3;
    out29_uchar3[i] = s6.m0;
    out30_uint3[i] = s6.m1[i % 3];
    out31_uchar[i] = s6.m2[i % 2];
    out32_int[i] = s6.m3;
}
