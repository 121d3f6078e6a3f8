// options: -cl-std=CL3.0
// group: 64
constant double k_table7[] = {0.0671982188527506, (double)(0.0f / 0.0f), (-1.4916681462400412e-154), 0.22091880543616496, (-3.1e-322), 60.4826122727947, (-0.0)};
__attribute__((intel_reqd_sub_group_size(8)))
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global const uchar *in0_uchar, global const uint *in0_uint, global const uint *in1_uint, global const double *in3_double, global const int *in3_int, global const uchar *in3_uchar, global const uint *in3_uint, global float *out15_float, global double *out41_double, global uchar *out46_uchar, global int *out47_int) {
    uint i = get_global_id(0);
    uchar n1 = (uchar)(uchar)get_local_id(0) % 6;
    uchar v2 = (uchar)(in0_uchar[67] / (uchar)3);
    int v3 = (int)(in3_uint[i] - (uchar)22);
    float v5 = (select((float)v2, (float)v2, in3_int[get_group_id(0)]));
    int c14 = 0;
    c14 = 0;
    if (in3_uchar[i] % 3 != 1) goto label11;
    label9:;
    out15_float[i] = v5;
    out41_double[i] = round((k_table7[(in1_uint[i] & 3)] + k_table7[(6 - n1)]));
    if (in0_uint[70] < 50u) goto label10;
    label10:;
    if ((in1_uint[17] < (uint)get_local_size(0)) && c14++ < 5) goto label10;
    label11:;
    out46_uchar[191 - i] = (uchar)127;
    if ((in3_double[i] < (double)c14) && c14++ < 5) goto label9;
    label12:;
    v5 -= (float)get_local_id(0);
    label13:;
    v3 ^= in3_int[i];
    out47_int[i] = v3;
}
