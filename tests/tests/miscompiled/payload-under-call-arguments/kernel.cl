// options: -cl-std=CL1.2
// group: 64
constant uint k_table5[] = {4294966884u, 333236u, 51u, 98305u, 58u, 323451176u, 3853593206u, 1678437201u, 1324911705u, 93u};
typedef struct { short2 m0[4]; double3 m1[4]; uchar2 m2; ulong2 m3[3]; } k_record;
kernel void k(short arg0_short, ulong arg0_ulong, double2 arg1_double2, uint arg1_uint, float2 arg2_float2, uint arg2_uint, ulong arg2_ulong, global const double *in0_double, global const double3 *in0_double3, global const float3 *in0_float3, global const long3 *in0_long3, global const short2 *in0_short2, global const uint *in0_uint, global const ulong *in0_ulong, global const ushort *in0_ushort, global const double3 *in1_double3, global const int *in1_int, global const int2 *in1_int2, global const long *in1_long, global const short *in1_short, global const short2 *in1_short2, global const uchar *in1_uchar, global const uchar2 *in1_uchar2, global const uint *in1_uint, global const uint2 *in1_uint2, global const ulong *in1_ulong, global const ushort *in1_ushort, global const double3 *in2_double3, global const float *in2_float, global const float3 *in2_float3, global const int *in2_int, global const short *in2_short, global const short2 *in2_short2, global const uchar *in2_uchar, global const ulong *in2_ulong, global const ulong2 *in2_ulong2, global const double3 *in3_double3, global const float *in3_float, global const float3 *in3_float3, global const long *in3_long, global const short *in3_short, global const short2 *in3_short2, global const uchar *in3_uchar, global const uchar2 *in3_uchar2, global const ulong *in3_ulong, global const ulong2 *in3_ulong2, global const short2 *in4_short2, global const float3 *in7_float3, global const double *in8_double, global double *out10_double, global ulong2 *out11_ulong2, global short *out12_short, global ulong *out13_ulong, global int2 *out14_int2, global uint2 *out15_uint2, global long *out16_long, global float3 *out17_float3, global short2 *out18_short2, global double3 *out19_double3, global uchar2 *out20_uchar2, global ulong2 *out21_ulong2, global short2 *out22_short2, global double3 *out23_double3, global uchar2 *out24_uchar2, global ulong2 *out25_ulong2, global short2 *out9_short2) {
    size_t i = get_global_id(0);
    int2 v1 = in1_int2[i];
    uint2 v2 = ((uint2)(0u));
    long v3 = in3_long[i];
    float3 a4[5] = {((float3)(4294968000.0f)), in3_float3[get_group_id(0)], in0_float3[get_group_id(0)], in2_float3[i], in3_float3[i]};
    k_record s6 = {{((short2)((short)v3)), ((short2)((short)30)), in1_short2[i], in0_short2[get_group_id(0)]}, {in0_double3[i], in1_double3[i], in2_double3[i], in0_double3[i]}, in3_uchar2[i], {((ulong2)(23UL)), in2_ulong2[get_group_id(0)], ((ulong2)(1UL))}};
    k_record s7 = {{in3_short2[i], ((short2)((short)k_table5[0])), in0_short2[i], in0_short2[i]}, {((double3)((double)k_table5[min(in3_uchar[i], (uchar)9)])), in2_double3[get_group_id(0)], in2_double3[i], in3_double3[i]}, in1_uchar2[i], {in3_ulong2[i], s6.m3[(in1_uchar[i] % 3)], s6.m3[(convert_ulong_rte(in2_short[i]) % 3)]}};
    s6.m3[(arg2_uint & 1)] = upsample(convert_uint2_sat(arg1_double2), (mad_sat(in1_uint2[i], v2, ((uint2)((uint)v3))) % ((uint2)(6u))));
    v3 ^= min(in1_long[get_group_id(0)], (in0_long3[i]).s0);
    if ((short)in2_int[get_group_id(0)] >= (short)(in2_uchar[i] < in1_short[i])) {
        s7.m0[(in0_uint[i] % 4)] ^= in4_short2[i];
        a4[0] -= a4[(in0_ushort[get_group_id(0)] % 5)];
    }
    switch ((convert_uint_sat_rte(arg1_uint) & 3)) {
        case 3:;
        s6.m3[2] -= convert_ulong2((fabs(arg2_float2) < ((float2)(1.8446744e19f)) ? fabs(arg2_float2) : (float2)1));
        break;
        case 0:;
        if ((short)k_table5[(in1_uint[i] % 10)] & 1) {
            s6 = (in1_int[181] < in1_int[i]) ? s7 : s6;
            out9_short2[i] = in2_short2[((ulong)k_table5[(in0_ulong[24] & 7)] & 127)];
        } else {
            out10_double[i ^ 1] = ((in0_double[60] - (double)k_table5[(in2_ulong[128] % 10)]) * in8_double[get_group_id(0)]);
        }
        case 5:;
        out11_ulong2[(i * 5 + 96) % 192] = as_ulong2(abs_diff(s6.m3[min(in1_ulong[i], 2UL)], ((in3_float[i] < in2_float[62]) ? s6.m3[(in1_ushort[get_group_id(0)] % 3)] : in3_ulong2[i])));
        out12_short[(i * 5 + 30) % 192] = arg0_short;
        break;
        case 2:;
        a4[((uint)v3 % 5)] += in7_float3[i];
        if (!(arg0_ulong <= (ulong)k_table5[(in2_ulong[i] & 7)]) || (ulong)v3 == arg0_ulong) {
            if (!((short)(in3_short[i] ^ (short)v3) <= (short)(in2_int[i] >= arg2_ulong)) || in1_short[get_group_id(0)] == (short)(in3_short[i] ^ (short)v3)) {
            }
        } else {
        }
        break;
        case 1:;
        out13_ulong[i] = in3_ulong[i];
        break;
    }
    out14_int2[i] = v1;
    out15_uint2[i] = v2;
    out16_long[i] = v3;
    out17_float3[i] = a4[i % 5];
    out18_short2[i] = s6.m0[i % 4];
    out19_double3[i] = s6.m1[i % 4];
    out20_uchar2[i] = s6.m2;
    out21_ulong2[i] = s6.m3[i % 3];
    out22_short2[i] = s7.m0[i % 4];
    out23_double3[i] = s7.m1[i % 4];
    out24_uchar2[i] = s7.m2;
    out25_ulong2[i] = s7.m3[i % 3];
}
