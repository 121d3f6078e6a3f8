// options: -cl-std=CL3.0
// group: 64
__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global const ulong *in1_ulong, global ulong *out10_ulong, global short4 *out11_short4) {
    uint i = get_global_id(0);
    ulong v2 = in1_ulong[i];
    out10_ulong[i] = v2 = sub_group_broadcast(v2, ((uchar)1 % 8));
    out11_short4[(i * 5 + 157) % 192] = convert_short4_sat_rtz(convert_float4(convert_uint4(((char4)((char)v2)))));
}
