// options: -cl-std=CL3.0
// group: 96
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global const uchar *in0_uchar, global int4 *out10_int4, global uchar *out29_uchar) {
    int i = get_global_id(0);
    uchar a7[14] = {(uchar)1, (uchar)1, (uchar)1, (uchar)1, (uchar)1, in0_uchar[i], (uchar)1, (uchar)1, (uchar)1, (uchar)1, (uchar)1, (uchar)1, in0_uchar[i], (uchar)1};
    local int4 shared9[96];
    shared9[get_local_id(0)] = ((int4)(1));
    barrier(CLK_LOCAL_MEM_FENCE);
    {
        int4 next = ((int4)(1));
        barrier(CLK_LOCAL_MEM_FENCE);
        shared9[get_local_id(0)] = next;
        barrier(CLK_LOCAL_MEM_FENCE);
        out10_int4[i] = shared9[47];
    }
    out29_uchar[i] = a7[i % 14];
}
