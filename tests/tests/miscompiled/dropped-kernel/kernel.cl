// options: -cl-std=CL1.2
// group: 64
uint k_function23(uint p21, long p22) {
    long a24[19] = {p22, p22, p22, 1L, 1L, p22, 1L, 1L, p22, p22, p22, 1L, 1L, p22, p22, 1L, 1L, 1L, 1L};
    long c25 = 0;
    c25 = 0;
    do {
    } while (c25++ < (1UL % 5));
    return (uint)a24[((uint)a24[(1UL % 19)] & 15)];
}
long k_function17(long p15, uint p16) {
    p16 = k_function23(1u, 1L);
    return 1L;
}
__attribute__((noinline)) ulong k_function12(ulong p10, ulong p11) {
    long c14 = 0;
    c14 = 0;
    do {
        if (k_function17(1L, 1u) % 3 != 1) continue;
    } while (c14++ < (1u & 3));
    return 1UL;
}
__attribute__((intel_reqd_sub_group_size(32)))
kernel void k(global ulong *out0_ulong) {
    uint i = get_global_id(0);
    out0_ulong[i] = k_function12(1UL, 1UL);
}
