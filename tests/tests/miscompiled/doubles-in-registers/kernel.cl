// options: -cl-std=CL1.2
// group: 64
constant uint k_table6[] = {2582061181u, 3u, 2147483649u, 46u, 0u, 67108866u};
kernel void k(uint arg0_uint, global const uint *in0_uint, global const double *in1_double, global const double3 *in1_double3, global const half *in1_half, global const int3 *in1_int3, global const uchar *in1_uchar, global const uchar3 *in1_uchar3, global const double *in3_double, global const double3 *in3_double3, global const half *in3_half, global const uchar *in3_uchar, global const uint *in3_uint, global int3 *out10_int3, global uchar3 *out11_uchar3, global int3 *out12_int3, global int *out13_int, global uchar3 *out14_uchar3, global uint *out15_uint, global double *out16_double, global double3 *out17_double3, global uchar3 *out7_uchar3) {
    int i = get_global_id(0);
    uchar3 v2 = ((uchar3)((uchar)254, (uchar)0, (uchar)141));
    uint v3 = (in0_uint[i] / 8u);
    double v4 = in1_double[i];
    double3 a5[4] = {((double3)((double)v3)), ((double3)((double)v3)), in1_double3[get_group_id(0)], in1_double3[i]};
    int c8 = 0;
    uchar c9 = 0;
    v4 += ((sqrt(in3_double3[124]))[1] * in3_double[57]);
    if (!((in1_half[12] + (half)-0.00012201071f) <= (half)in1_double[68]) || (in1_half[get_group_id(0)] * in3_half[147]) == (in1_half[12] + (half)-0.00012201071f)) {
        out7_uchar3[(i * 5 + 98) % 192] = ((v2).s202 % ((uchar3)((uchar)17)));
        v2 ^= in1_uchar3[i];
    } else {
        for (c8 = 0; c8 < (arg0_uint % 5); c8++) {
            for (c9 = 0; c9 < min(v3, 4u); c9++) {
                v2.s201 = as_uchar3(((uchar3)((uchar)k_table6[0])) >= (((uchar3)((uchar)1, (uchar)9, (uchar)0)) >> ((uchar3)((uchar)k_table6[min((uchar)17, (uchar)5)]))) && ((uchar3)((uchar)k_table6[0])) < (((uchar3)((uchar)k_table6[(in3_uchar[i] % 6)])) / ((uchar3)((uchar)65))));
                out10_int3[i] = convert_int3((fabs(((half3)((half)0.0f))) < ((half3)((half)INFINITY)) ? ((half3)((half)0.0f)) : (half3)1));
            }
            switch (1) {
                case 5:;
                v3 = convert_uint_sat((in3_double[i] * v4 + in3_double[i]));
                out11_uchar3[(i * 5 + 138) % 192] = (((uchar)((uint)(uchar)k_table6[(in3_uchar[get_group_id(0)] & 3)] * (-40)) < (uchar)200) ? (((uchar3)((uchar)253, (uchar)255, (uchar)190)) / ((uchar3)((uchar)8))) : (((v3 & 6) == 0) ? ((uchar3)((uchar)248, (uchar)247, (uchar)166)) : ((uchar3)((uchar)2))));
                default:;
                out12_int3[i ^ 1] = convert_int3_sat_rtz(convert_double3_rtn(a5[(in3_uint[get_group_id(0)] & 3)]));
                break;
            }
            if (((int)v3 & 6) == 0) break;
            a5[(c9 % 4)] += in3_double3[(convert_uchar_sat_rtz((half)c9) % 192)];
        }
        out13_int[i ^ 1] = (in1_int3[get_group_id(0)])[min(in1_uchar[i], (uchar)2)];
    }
    v3 -= (uint)get_group_id(0);
    out14_uchar3[i] = v2;
    out15_uint[i] = v3;
    out16_double[i] = v4;
    out17_double3[i] = a5[i % 4];
}
