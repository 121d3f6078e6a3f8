// options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// group: 24
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(long16 arg0_long16, ulong arg1_ulong, global const half16 *in0_half16, global const half16 *in2_half16, global const int16 *in3_int16, global const long4 *in3_long4, global const double2 *in4_double2, global const int16 *in5_int16, global double2 *out31_double2, global half16 *out32_half16, global long16 *out33_long16, global int16 *out5_int16) {
    size_t i = get_global_id(0);
    int n1 = (uint)(int)get_local_id(0) % 5;
    double2 v2 = in4_double2[i];
    half16 v3 = in0_half16[i];
    long16 v4 = arg0_long16;
    int c11 = 0;
    out5_int16[i] = rhadd(in5_int16[i], in3_int16[i]);
    c11 = 0;
    if (arg1_ulong > 1UL && (ulong)c11 != 0) goto inside9;
    for (; c11 < (uint)(n1 + 0); c11++) {
        inside9:;
        v3 -= in2_half16[185];
    }
    v4.s8f96 = in3_long4[i];
    after10:;
    out31_double2[i] = v2;
    out32_half16[i] = v3;
    out33_long16[i] = v4;
}
