// options: -cl-std=CL3.0
// group: 96
__attribute__((noinline)) uint3 k_function16(uint3 p14, uint4 p15) {
    if ((char)-1 < (char)-69) {
        p14 += p14;
        switch (((uchar)((uchar)35 * (uchar)9) % 6)) {
            default:;
            p14 -= ((uint3)(as_uint2(((uint2)(16383u, 1772270638u)) - ((uint2)(4294967295u))), (p14).s1));
            case 0:;
            p15 = as_uint4(p15 * convert_uint4(((char4)((char)0, (char)-127, (char)85, (char)9))) + convert_uint4(((short4)((short)-32768))));
            break;
        }
    } else {
        if (1401299349u % 3 != 1) {
            p14 += as_uint3(((uint3)(2147483647u)) * p14 + as_uint3(isnan(((float3)(3.3995006e38f, 225.0f, (float)INFINITY)))));
        }
    }
    return ((uint3)(4294967295u));
}
__attribute__((noinline)) uint3 k_function13(uint3 p11, half3 p12) {
    p12 = ((p12 - p12) * ((half3)((half)-INFINITY)));
    if ((short)273 > (short)(((short)512 >> 8) * ((short)64 >> 8)) && (short)-4607 != 0) return k_function16(p11, ((uint4)(16383u)));
    return (p11 >> p11);
}
__attribute__((noinline)) uint3 k_function10(uint3 p8, uint p9) {
    p9 -= p9;
    return (p8 << (p8 & ((uint3)(31u))) | k_function13(p8, ((half3)((half)p9))) >> (((uint3)(32u)) - (p8 & ((uint3)(31u)))));
}
__attribute__((intel_reqd_sub_group_size(32)))
kernel void k(global const uint *in0_uint, global const uint3 *in0_uint3, global const ushort *in0_ushort, global const uint3 *in1_uint3, global const short4 *in2_short4, global const float *in3_float, global const int3 *in3_int3, global const uint3 *in3_uint3, global uint3 *out23_uint3, global short4 *out24_short4, global int3 *out25_int3, global int *out5_int, global uint *out6_uint, global uint3 *out7_uint3) {
    int i = get_global_id(0);
    uint3 v1 = in1_uint3[get_group_id(0)];
    uint3 v2 = mad_hi(v1, in0_uint3[i], in3_uint3[i]);
    short4 v3 = in2_short4[i];
    int3 v4 = in3_int3[i];
    atomic_inc(out5_int + 0);
    v2 += (~as_uint3(max(v2, v1)));
    atomic_or(out6_uint + ((ushort)(in0_ushort[22] / (ushort)32769) % 8), (uint)(fabs(in3_float[i]) < 4294967300.0f ? fabs(in3_float[i]) : (float)1));
    out7_uint3[i] = sub_sat((v1).s011, k_function10(in3_uint3[get_group_id(0)], rhadd(1u, in0_uint[i])));
    out23_uint3[i] = v2;
    out24_short4[i] = v3;
    out25_int3[i] = v4;
}
