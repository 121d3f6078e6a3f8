// Kernels that make the compiler use as much of the instruction set as it can.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void integers(global long4 *wide, global int4 *narrow, global uchar16 *bytes, int n) {
    size_t i = get_global_id(0);
    wide[i] = mul_hi(wide[i], wide[i + 1]) / (wide[i + 2] | 1) + rotate(wide[i], (long4)n);
    int4 a = narrow[i], b = narrow[i + 1];
    narrow[i] = mad_sat(a, b, clz(a)) % b + popcount(a) + hadd(a, b) + bitselect(a, b, ~a) + rotate(a, b);
    bytes[i] = add_sat(bytes[i], bytes[i + 1].s76543210fedcba98) + convert_uchar_sat(n);
}

kernel void floats(global float4 *singles, global half2 *halves) {
    size_t i = get_global_id(0);
    float4 a = singles[i], b = singles[i + 1];
    singles[i] = fma(rint(a), floor(b), trunc(a)) / sqrt(b) + native_sin(a) + exp2(b) + fmin(-fabs(a), 0.1f);
    singles[i + 1].x = pow(a.x, b.y) + convert_float_rtp(as_uint(a.z));
    halves[i] = mad(halves[i], halves[i + 1], (half2)1.5h) + convert_half2_rtz(a.xy);
}

__attribute__((noinline)) int collatz(int n) {
    int steps = 0;
    for (; n > 1; steps++) {
        if (steps > 100) break;
        n = n & 1 ? 3 * n + 1 : n / 2;
    }
    return steps;
}

kernel void control(global int *data, local int *shared) {
    int id = get_local_id(0);
    shared[id] = collatz(data[id]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(data, intel_sub_group_shuffle(shared[id ^ 1], data[id]) + sub_group_reduce_max(id));
}

kernel void images(read_only image3d_t from, sampler_t sampler, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, sampler, convert_float4(at.xyxy)));
}
