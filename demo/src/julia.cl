// A Julia set, lit as if the level lines of its potential were a relief.

// The orbit is chaotic, so the CPU can check it only if both round every step alike.
#pragma OPENCL FP_CONTRACT OFF

constant float2 C = (float2)(-0.7269f, 0.1889f);

float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

float3 shade(float2 z, int limit) {
    float2 slope = (float2)(1, 0);
    int n = 0;
    for (; n < limit && z.x * z.x + z.y * z.y < 256; n++) {
        slope = 2 * times(z, slope);
        z = times(z, z) + C;
    }
    if (n == limit) return (float3)(0.01f, 0.01f, 0.03f);

    float depth = log2(n + 4 - log2(log2(dot(z, z))));
    float2 normal = times(z, (float2)(slope.x, -slope.y) / fmax(fabs(slope.x), fabs(slope.y)));
    float light = 0.72f + 0.28f * (normal.x - normal.y) * rsqrt(2 * dot(normal, normal));
    float3 hue = 0.5f + 0.5f * native_cos(1.15f * depth + (float3)(4.1f, 4.75f, 5.45f));
    return hue * light * fmin(1.0f, 0.035f * depth * depth);
}

// Each pixel is the mean of four samples.
kernel void julia(global uchar *pixels, float pixel_size, int limit) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    float3 sum = 0;
    for (int i = 0; i < 4; i++) {
        float2 at = (float2)(x - width / 2 + 0.5f * (i % 2), y - height / 2 + 0.5f * (i / 2));
        sum += shade(at * pixel_size, limit);
    }
    vstore3(convert_uchar3_sat_rte(255 * sqrt(sum / 4) * sqrt(sqrt(sum / 4))), y * width + x, pixels);
}
