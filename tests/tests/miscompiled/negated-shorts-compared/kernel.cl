// options: -cl-std=CL1.2
// group: 16
typedef struct { long m0; ushort m1; } k_record;
__attribute__((intel_reqd_sub_group_size(32)))
__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void k(global const short *in2_short, global const ushort *in2_ushort, global const ushort *in7_ushort, global int *out12_int) {
    int i = get_global_id(0);
    k_record s5 = {1L, (ushort)1};
    if (!((short)(-in2_ushort[i]) <= (short)s5.m0) || (short)(select((short)1, in2_short[i], (short)1)) == (short)(-in2_ushort[i])) s5 = (k_record){1L, in7_ushort[i]};
    out12_int[(i * 5 + 151) % 192] = (int)(long)(uint)s5.m1;
}
