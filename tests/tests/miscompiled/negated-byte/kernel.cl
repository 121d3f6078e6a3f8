// options: -cl-std=CL1.2 -cl-opt-disable
// group: 16
__attribute__((noinline)) char k_function12(char p10, int p11) {
    p11 ^= (int)(0u * (((uchar)4 > (uchar)97 && (uchar)194 != 0) ? 26u : 4294967295u));
    switch (((uint)get_global_id(0) & 3)) {
        case 5:;
        p11 = (int)p10;
        break;
        case 3:;
        p11 = upsample((short)p11, (ushort)p11);
        case 4:;
        p11 = p11;
        break;
        case 2:;
        p10 = (char)((p11 >> (uint)p10) & min(2147483649u, 16u));
    }
    return p10;
}
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(uint arg0_uint, global const uchar *in0_uchar, global const uint *in0_uint, global const char *in1_char, global const uint *in1_uint, global const uchar *in2_uchar, global const uint *in2_uint, global const int *in3_int, global const uchar *in3_uchar, global int *out13_int, global uchar *out14_uchar, global char *out15_char, global char *out7_char, global int *out8_int, global uchar *out9_uchar) {
    size_t i = get_global_id(0);
    int n1 = (uint)(int)get_local_id(0) % 9;
    int n2 = (uint)((in3_int[152] & ~1118009994) & n1) % 5;
    uint v3 = in0_uint[82];
    int v4 = (int)in1_char[get_group_id(0)];
    uchar v5 = in3_uchar[get_group_id(0)];
    char v6 = rhadd((char)v3, in1_char[i]);
    out7_char[i] = (char)((char)(-(uchar)(v5 * in0_uchar[0] + (uchar)v4)) >= v5);
    out8_int[i] = (int)((arg0_uint - in0_uint[i]) << 16u | (arg0_uint - in0_uint[i]) >> (32u - 16u));
    if (n2 > v4 && in3_int[i] != 0) {
        out9_uchar[i ^ 1] = (uchar)(rhadd(in2_uchar[i], v5) * (uchar)((in2_uint[i] > in1_uint[get_group_id(0)] && in0_uint[i] != 0) ? in2_uchar[i] : in0_uchar[i]));
    } else {
        v6 ^= k_function12((char)(~v6), (int)v5);
        v5 ^= in3_uchar[get_group_id(0)];
    }
    out13_int[i] = v4;
    out14_uchar[i] = v5;
    out15_char[i] = v6;
}
