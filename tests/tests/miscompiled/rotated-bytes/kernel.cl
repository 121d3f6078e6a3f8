// options: -cl-std=CL1.2
// group: 64
kernel void k(global const uchar8 *in0_uchar8, global const char8 *in3_char8, global int *out11_int, global char8 *out12_char8) {
    size_t i = get_global_id(0);
    int v3 = 1;
    char8 v4 = ((char8)((char)15));
    v4 ^= bitselect((v4 << (((uchar8)((uchar)8)) - in0_uchar8[i]) | v4 >> (((uchar8)((uchar)8)) - (((uchar8)((uchar)8)) - in0_uchar8[i]))), ((char8)((char)0)), as_char8(in3_char8[90]));
    out11_int[i] = v3;
    out12_char8[i] = v4;
}
