// options: -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt
// group: 32
constant int k_table8[] = {(-339), 803254910, 2147483647, (-16385), 65552, 1539875091, 160021};
__attribute__((noinline)) int k_function11(int p9, uchar p10) {
    uchar a12[10] = {p10, p10, p10, p10, p10, p10, (uchar)p9, p10, (uchar)197, (uchar)p9};
    a12[(p10 % 10)] -= (uchar)(mad_sat((ushort)a12[(a12[min((ushort)32767, (ushort)9)] % 10)], (ushort)64390, (ushort)256) ^ (short)4);
    p9 ^= clamp(sub_sat(p9, (int)p10), min(p9, (p9 << 27u)), max(p9, (p9 << 27u)));
    return ((int)((uint)p9 + (ushort)a12[((ushort)65476 % 10)]) & ~(int)((short)0 > (short)394));
}
__attribute__((noinline)) uchar k_function26(uchar p23, uint p24, short *p25) {
    uchar a27[8] = {p23, (uchar)1, p23, p23, p23, (uchar)p24, p23, p23};
    a27[((ushort)0 % 8)] += (uchar)((short)-32767 != convert_short_rtn((ushort)23));
    a27[((ushort)65023 & 7)] -= (uchar)((ushort)((*p25) & (ushort)33793) < (uint)((-2147483647) != (int)p23));
    return convert_uchar_sat_rtz((uchar)((uchar)(*p25) << (uchar)((uchar)1 & (uchar)7)));
}
uint k_function34(uint p31, uchar p32, short *p33) {
    p32 -= p32;
    (*p33) = (short)((*p33) | (*p33));
    return (rotate((uint)get_global_id(0), as_uint(((p31 % (p31 | (uint)1)) & 31u))));
}
__attribute__((noinline)) ushort k_function50(ushort p48, uchar p49) {
    int a51[23] = {(-2147483647), (int)p49, (int)get_global_id(0), (int)p48, (int)p49, (int)p49, 32, (int)p49, 1, 32771, (int)p48, (-2147483647), (int)p49, 49, 1088, 36, 2047, (-235540196), (int)p49, 0, 1885, (int)p48, 1510};
    p49 -= convert_uchar_sat_rtz((uchar)(p49 * (uchar)a51[((uchar)a51[(p48 % 23)] % 23)]));
    return (ushort)a51[(p48 % 23)];
}
__attribute__((intel_reqd_sub_group_size(16)))
__attribute__((reqd_work_group_size(32, 1, 1)))
kernel void k(ushort arg0_ushort, uint arg1_uint, uint arg2_uint, global const int *in0_int, global const short *in0_short, global const short *in1_short, global const uchar *in1_uchar, global const ushort *in1_ushort, global const int *in2_int, global const short *in2_short, global const uchar *in2_uchar, global const uint *in2_uint, global const short *in3_short, global const uchar *in3_uchar, global ushort *out17_ushort, global uint *out18_uint, global uint *out19_uint, global int *out20_int, global uint *out21_uint, global uint *out22_uint, global uchar *out30_uchar, global uint *out44_uint, global int *out45_int, global int *out46_int, global ushort *out47_ushort, global short *out52_short, global ushort *out53_ushort, global short *out54_short, global short *out55_short) {
    int i = get_global_id(0);
    uchar n1 = (uchar)(uchar)(~in1_uchar[get_group_id(0)]) % 11;
    int n2 = (uint)convert_int_rtz((short)(-(ushort)n1)) % 3;
    uchar v3 = in2_uchar[15];
    short v4 = in2_short[i];
    ushort v5 = (ushort)v3;
    short v6 = (short)((in1_short[i] >> 1) + (in3_short[i] >> 1));
    short a7[6] = {(short)v5, v6, v6, (short)9, (short)n1, v4};
    out17_ushort[i] = v5 = sub_group_scan_inclusive_add(convert_ushort_rtp((k_function11(k_table8[(in2_uint[get_group_id(0)] % 7)], (uchar)n2) % 5)));
    {
        uint x = convert_uint(in0_short[i]), old = atomic_or(out18_uint + (uint)(n2 + 0), (uint)x), new = old | x;
        atomic_add(out19_uint, new * new - old * old);
    }
    out20_int[i] = sub_group_reduce_min((in0_int[get_group_id(0)] & (int)((short)n2 == in1_uchar[87])));
    {
        uint x = convert_uint_rtp((uchar)((uchar)get_local_size(0) % (uchar)5)), old = atomic_and(out21_uint + 1, (uint)x), new = old & x;
        atomic_add(out22_uint, new * new - old * old);
    }
    out30_uchar[i] = k_function26(in3_uchar[get_group_id(0)], (arg1_uint | arg2_uint), &a7[n2]);
    out44_uint[i] = k_function34((uint)arg0_ushort, n1, &v6);
    out46_int[i] = atomic_xchg(out45_int + i, (in2_int[184] / 2147467265));
    out47_ushort[i ^ 1] = convert_ushort_sat((ushort)((uint)k_function50(v5, (uchar)get_local_id(0)) * clamp(v5, min((ushort)36, in1_ushort[i]), max((ushort)36, in1_ushort[i])) - (ushort)((ushort)a7[n2] & v5)));
    out52_short[i] = v4;
    out53_ushort[i] = v5;
    out54_short[i] = v6;
    out55_short[i] = a7[i % 6];
}
