// options: -cl-std=CL1.2 -cl-opt-disable
// group: 24
constant short k_table5[] = {(short)-1024, (short)-12862, (short)-3172, (short)30};
__attribute__((intel_reqd_sub_group_size(32)))
kernel void k(half arg1_half, uint arg1_uint, half arg2_half, uint arg2_uint, global const short *in0_short, global const uint *in0_uint, global const half *in1_half, global const int *in1_int, global const long *in1_long, global const short *in1_short, global const uchar *in1_uchar, global const uint *in1_uint, global const ushort *in1_ushort, global const half *in2_half, global const int *in2_int, global const long *in2_long, global const short *in2_short, global const uchar *in2_uchar, global const uint *in2_uint, global const ulong *in2_ulong, global const ushort *in2_ushort, global const half *in3_half, global const uchar *in3_uchar, global const uint *in3_uint, global const ushort *in3_ushort, global ulong *out14_ulong, global uchar *out15_uchar, global uchar *out19_uchar, global uchar *out20_uchar, global half *out21_half, global half *out22_half, global short *out23_short, global short *out24_short, global long *out25_long, global int *out26_int, global ulong *out27_ulong, global uint *out28_uint, global half *out7_half) {
    size_t i = get_global_id(0);
    long v1 = in1_long[i];
    int v2 = (int)get_global_id(0);
    ulong v3 = in2_ulong[i];
    uint a4[16] = {arg2_uint, arg1_uint, in1_uint[i], in0_uint[i], in0_uint[get_group_id(0)], in1_uint[i], (uint)v1, in0_uint[i], in3_uint[i], arg1_uint, 127u, in0_uint[i], (uint)v2, in0_uint[get_group_id(0)], in3_uint[i], in2_uint[i]};
    local int shared6[24];
    shared6[get_local_id(0)] = v2;
    barrier(CLK_LOCAL_MEM_FENCE);
    int c13 = 0;
    int c18 = 0;
    out7_half[(i * 5 + 52) % 192] = (-in1_half[i]);
    c13 = 0;
    if ((long)(arg1_half >= in2_half[i] && arg1_half < (half)v2) >= (long)(uint)k_table5[2]) goto label8;
    label8:;
    out14_ulong[i ^ 1] = (ulong)((uint)(uchar)(in3_uchar[i] % (uchar)151) - convert_int_rtp((fabs((half)get_global_id(0)) < (half)INFINITY ? (half)get_global_id(0) : (half)1)));
    v1 = (rotate(in2_long[i], as_long((ulong)in2_short[i])));
    if (in2_uint[i] & 1) goto label10;
    label9:;
    out15_uchar[i ^ 1] = (uchar)((uchar)(((int)v3 < in2_int[i]) ? in1_uchar[get_group_id(0)] : (uchar)get_global_id(0)) % (uchar)10);
    c18 = 0;
    if ((select(arg2_uint, in3_uint[i], shared6[(in3_ushort[91] % 24)])) % 3 != 1) goto inside16;
    for (; c18 < 3; c18++) {
        out19_uchar[i] = in1_uchar[i];
        a4[min(in2_uchar[i], (uchar)15)] = (convert_uint_rte((int)get_global_id(0)) + (uint)v2);
        inside16:;
        out20_uchar[i ^ 1] = (uchar)(-(uchar)129);
        if (a4[3] > 3784132236u && (uint)v1 != 0) goto after17;
    }
    if (in2_short[182] > (short)-4419 && k_table5[2] != 0) {
        out21_half[(i * 5 + 78) % 192] = (((half)get_group_id(0) * (half)get_group_id(0)) < (-in3_half[103]) ? ((half)get_group_id(0) * (half)get_group_id(0)) : (-in3_half[103]));
        out22_half[(i * 5 + 145) % 192] = (half)c13;
    } else {
        v2 ^= in1_int[i];
    }
    if (arg2_half < (half)c13) {
        v3 = (ulong)k_table5[((ushort)(in1_ushort[103] >> (ushort)((ushort)16 - in2_ushort[get_group_id(0)])) & 3)];
        v1 = v1;
    } else {
        v2 ^= in2_int[i];
    }
    after17:;
    if (in1_half[i] > in1_half[i] && (half)shared6[23] != 0) goto label10;
    label10:;
    out23_short[191 - i] = in1_short[i];
    if ((int)k_table5[(in1_uint[i] & 3)] & 1) goto label11;
    label11:;
    out24_short[(i * 5 + 61) % 192] = in0_short[i];
    if ((a4[(in3_uint[i] % 16)] >= in0_uint[get_group_id(0)]) && c13++ < 5) goto label9;
    label12:;
    v3 ^= v3;
    out25_long[i] = v1;
    out26_int[i] = v2;
    out27_ulong[i] = v3;
    out28_uint[i] = a4[i % 16];
}
