// options: -cl-std=CL3.0
// group: 96
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(ulong4 arg0_ulong4, float arg2_float, ulong4 arg2_ulong4, global const double2 *in0_double2, global const float *in0_float, global const float2 *in1_float2, global const ulong2 *in1_ulong2, global const float *in2_float, global const ulong4 *in2_ulong4, global const float *in3_float, global const float2 *in3_float2, global const int *in3_int, global ulong *out16_ulong, global long *out17_long, global int *out21_int, global float2 *out22_float2, global ulong4 *out23_ulong4, global float *out24_float) {
    uint i = get_global_id(0);
    ulong n1 = (ulong)(ulong)get_local_id(0) % 2;
    int n2 = (uint)(int)get_global_id(0) % 5;
    int v4 = in3_int[140];
    float2 v5 = fdim(in3_float2[i], in1_float2[i]);
    ulong4 v6 = mad_sat(arg2_ulong4, in2_ulong4[i], arg0_ulong4);
    float a7[20] = {in0_float[get_group_id(0)], in0_float[i], (float)n1, (float)n2, (float)v4, in2_float[get_group_id(0)], in2_float[i], (float)v4, (float)get_global_id(0), in3_float[i], in0_float[i], 10.5f, in0_float[i], (float)n2, (float)get_global_id(0), in2_float[i], (float)n2, in2_float[i], arg2_float, arg2_float};
    out16_ulong[i] = sub_group_scan_exclusive_add((as_ulong2(convert_double2(in1_ulong2[48]) != (-in0_double2[157])))[(n1 % 2)]);
    out17_long[i] = sub_group_scan_exclusive_min(max((-3492380607325880469L), (-(clz((long)n2) | (long)1))));
    out21_int[i] = v4;
    out22_float2[i] = v5;
    out23_ulong4[i] = v6;
    out24_float[i] = a7[i % 20];
}
