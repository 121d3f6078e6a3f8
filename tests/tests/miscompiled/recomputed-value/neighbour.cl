// options: -cl-std=CL1.2
// group: 48
typedef struct { ulong m0; long m1; double m2; } k_record;
__attribute__((intel_reqd_sub_group_size(16)))
__attribute__((reqd_work_group_size(48, 1, 1)))
kernel void k(long arg0_long, ulong arg0_ulong, long arg2_long, uint arg2_uint, ulong arg2_ulong, global const long *in0_long, global const uint *in0_uint, global const ulong *in0_ulong, global const int *in1_int, global const long *in1_long, global const uint *in1_uint, global const int *in2_int, global const long *in2_long, global const uint *in2_uint, global const double *in3_double, global const int *in3_int, global const long *in3_long, global const uint *in3_uint, global const ulong *in3_ulong, global int *out10_int, global long *out11_long, global uint *out13_uint, global long *out14_long, global int *out15_int, global int *out16_int, global long *out17_long, global long *out18_long, global double *out19_double, global double *out20_double, global ulong *out21_ulong, global long *out22_long, global double *out23_double, global ulong *out24_ulong, global long *out25_long, global double *out26_double, global int *out6_int, global uint *out7_uint, global long *out8_long, global int *out9_int) {
    size_t i = get_global_id(0);
    long v1 = arg0_long;
    double v2 = (double)v1;
    double v3 = (double)v1;
    k_record s4 = {(ulong)get_global_id(0), (long)get_local_id(0), v3};
    k_record s5 = {(ulong)v1, in0_long[i], v2};
    local uint counters12[8];
    {
        uint x = (int)(((long)(in3_long[163] | in1_int[96]) >> 1) - (2591727488795693L >> 1)), old = atomic_and(out6_int + (in0_uint[95] % 8), (int)x), new = old & x;
        atomic_add(out7_uint, new * new - old * old);
    }
    out8_long[191 - i] = upsample(((int)4194817u ^ popcount((int)s4.m0)), (uint)(in0_ulong[i] == (uint)(isfinite((-18.55525658831498)))));
    v1 ^= in2_long[min((559279832570694562UL << (in3_ulong[i] & 63UL)), 191UL)];
    out9_int[i ^ 1] = ((int)(in0_ulong[i] + sub_sat(in0_long[get_group_id(0)], in2_long[get_group_id(0)])) ^ sub_sat((int)arg2_ulong, ((in1_int[138] >> 1) - (83051725 >> 1))));
    atomic_or(out10_int + 0, (int)s4.m0);
    v1 ^= clz(upsample((int)((ulong)in2_long[1] - 1220912746), min(3450698985u, in2_uint[33])));
    out11_long[i] = (long)((long)get_global_id(0) != (long)(in2_int[i] < (uint)arg2_ulong));
    if (get_local_id(0) < 8) counters12[get_local_id(0)] = (in3_uint[i] & (uint)s5.m1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(counters12 + ((uint)(in1_int[get_group_id(0)] != in2_int[144]) % 8));
    barrier(CLK_LOCAL_MEM_FENCE);
    out13_uint[i] = counters12[i % 8];
    barrier(CLK_LOCAL_MEM_FENCE);
    out14_long[i] = bitselect((s5.m1 << 21UL | (s5.m1 ^ in1_long[4]) >> (64UL - 21UL)), as_long(rhadd(arg0_ulong, in0_ulong[176]) + upsample((uint)s5.m0, arg2_uint)), rhadd((-(arg2_long | (long)1)), (s5.m1 & (long)get_global_id(0))));
    out16_int[i] = atomic_xchg(out15_int + i, (-((int)4611687117939015680UL | (int)1)));
    s4.m2 += in3_double[min((ulong)(in3_int[i] - 4142468165u), 191UL)];
    atom_min(out17_long + ((ulong)s4.m1 & 7), (((long)((ulong)((int)get_local_size(0) < in0_long[46]) != 288230376151711745UL) >> 32) * ((long)(((in2_long[get_group_id(0)] < in2_long[41]) ? in3_long[get_group_id(0)] : in0_long[76]) | in1_uint[158]) >> 32)));
    out18_long[i] = v1;
    out19_double[i] = v2;
    out20_double[i] = v3;
    out21_ulong[i] = s4.m0;
    out22_long[i] = s4.m1;
    out23_double[i] = s4.m2;
    out24_ulong[i] = s5.m0;
    out25_long[i] = s5.m1;
    out26_double[i] = s5.m2;
}
