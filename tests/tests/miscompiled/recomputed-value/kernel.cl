// options: -cl-std=CL1.2
// group: 64
constant int k_table7[] = {(-1656916531), (-767770431), 1943595824, (-1), 0, 979459970};
kernel void k(uint arg1_uint, float2 arg2_float2, global const int4 *in0_int4, global const uint *in0_uint, global const uint2 *in0_uint2, global const float *in1_float, global const float2 *in1_float2, global const int4 *in1_int4, global const uint4 *in1_uint4, global const float *in2_float, global const int2 *in2_int2, global const int4 *in2_int4, global const uint *in2_uint, global const uint2 *in2_uint2, global const uint4 *in2_uint4, global const float4 *in3_float4, global const int4 *in3_int4, global const uint2 *in3_uint2, global const uint4 *in3_uint4, global uint4 *out10_uint4, global uint4 *out11_uint4, global uint4 *out12_uint4, global float2 *out13_float2, global float4 *out14_float4, global int4 *out15_int4, global float4 *out16_float4, global float4 *out17_float4, global int *out18_int, global uint2 *out19_uint2, global int2 *out20_int2, global float *out21_float, global uint4 *out22_uint4, global int *out9_int) {
    int i = get_global_id(0);
    uint n1 = (uint)(uint)get_local_id(0) % 12;
    uint2 v2 = vload2((in0_uint[89] & 127), (global const uint *)in3_uint2 + 1);
    uint2 v3 = in0_uint2[(in2_uint[i] % 192)];
    int2 v4 = ((int2)((int)n1));
    float v5 = in1_float[get_group_id(0)];
    uint4 a6[6] = {in1_uint4[i], in3_uint4[i], in2_uint4[get_group_id(0)], ((uint4)(2147483648u)), in1_uint4[i], ((uint4)((uint)n1))};
    uint c8 = 0;
    for (c8 = 0; c8 < (n1 % 5); c8++) {
        v3.s01 = convert_uint2((fabs((((float2)((float)k_table7[(arg1_uint & 3)])) * ((float2)(65536.0f)))) < ((float2)(4294967300.0f)) ? fabs((((float2)((float)k_table7[(arg1_uint & 3)])) * ((float2)(65536.0f)))) : (float2)1));
        atomic_or(out9_int + 2, k_table7[3]);
    }
    if (i < 191) vstore4(convert_uint4_sat_rtp(convert_float4(convert_float4(((float4)((float)n1))))), i, (global uint *)out10_uint4 + 3);
    out11_uint4[i] = in2_uint4[(uint)(n1 + 176)];
    out12_uint4[i] = as_uint4(as_uint4(convert_int4_sat(in3_float4[i]) >= (in3_int4[i] / ((in1_int4[i] | (int4)2) & (int4)-2)) && convert_int4_sat(in3_float4[i]) < (in0_int4[i] / ((int4)(11)))) - convert_uint4_sat_rtn(in3_int4[n1]));
    out13_float2[i] = (select(((float2)((in1_float2[i]).odd)), ((float2)((-4.335961e-39f), (-9.1e-44f))), in2_int2[i]));
    out14_float4[(i * 5 + 117) % 192] = (convert_float4(((!(v5 <= in2_float[i]) || 6.9132824f == v5) ? in3_int4[i] : ((int4)((int)n1)))) - ((float4)((float)n1)));
    out15_int4[i] = convert_int4(a6[min(n1, 5u)]);
    v4 ^= (((as_int2(((uint2)(1u, 55u)) * in2_uint2[i]) >> 1) + (convert_int2_sat_rte(arg2_float2) >> 1)) & ~((int2)((int)n1)));
    out16_float4[i] = convert_float4(as_uint4((v3).s0011 - (v2).s0111));
    if (i < 191) vstore4(convert_float4(in2_int4[i]), i, (global float *)out17_float4 + 1);
    atomic_add(out18_int + 0, (~(int)((int)n1 | (int)(fabs(in2_float[i]) < 2147483600.0f ? in2_float[i] : (float)1))));
    v3 ^= vload2(min(2147483649u, 190u), (global const uint *)in3_uint2 + 1);
    v5 = v5;
    out19_uint2[i] = v3;
    out20_int2[i] = v4;
    out21_float[i] = v5;
    out22_uint4[i] = a6[i % 6];
}
