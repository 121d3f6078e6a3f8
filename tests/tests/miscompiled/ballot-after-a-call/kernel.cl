// options: -cl-std=CL3.0
// group: 96
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global const double *in6_double, global uint *out10_uint, global uint *out13_uint) {
    int i = get_global_id(0);
    int n2 = (uint)(int)get_global_id(0) % 7;
    uint v4 = 1u;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    if ((uint)((uint)n2 & n2) > 1u && 1u != 0) out10_uint[i] = v4 = sub_group_non_uniform_scan_exclusive_and((uint)(fabs(sqrt(in6_double[i])) < 4294967295.0 ? fabs(sqrt(in6_double[i])) : (double)1));
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out13_uint[i] = v4 = sub_group_ballot(as_int(-convert_uint_sat((-6.7903865438e-313))) == 0).x;
}
