//! Arithmetic in every width.

use ferrule_tests::Gpu;
use half::f16;
use opencl3::kernel::Kernel;

use super::{assert_all, random_words};

const COUNT: usize = 256;

pub(super) fn integers(gpu: &Gpu) {
    // Releases of the compiler saturate the wrong way if the second operand is LONG_MIN, so it is odd.
    let source = "#define KERNEL(T) kernel void on_##T(global const T *in, global T *out) {     \\
        T a = in[2 * get_global_id(0)], b = in[2 * get_global_id(0) + 1], divisor = b & ~(T)3 | 2, odd = b | 1; \\
        T results[] = {a + b, a * (ulong)b, a / divisor, a % divisor, a >> (b & 7), add_sat(a, odd), sub_sat(a, odd), \\
                       mul_hi(a, b), rotate(a, b), popcount(a), clz(b), min(a, b), hadd(a, b), convert_uchar_sat(a)}; \\
        for (int n = 0; n < 14; n++) out[14 * get_global_id(0) + n] = results[n];               \\
    }
    KERNEL(char) KERNEL(uchar) KERNEL(short) KERNEL(ushort) KERNEL(int) KERNEL(uint) KERNEL(long) KERNEL(ulong)";
    let program = gpu.build(source, "");
    macro_rules! check {
        ($($name:literal $type:ty, $wide:ty;)*) => {$(
            let mut random = fastrand::Rng::with_seed(1);
            let edges = [0, 1, <$type>::MIN, <$type>::MAX, !0];
            let mut input: Vec<[$type; 2]> = edges.iter().flat_map(|&a| edges.map(|b| [a, b])).collect();
            input.resize_with(COUNT, || [0; 2].map(|_| (random.i64(..) >> random.u32(..64)) as $type));
            let out = gpu.buffer(&[[0 as $type; 14]; COUNT]);
            gpu.launch(&Kernel::create(&program, concat!("on_", $name)).unwrap(), &[&gpu.buffer(&input), &out], &[COUNT], &[]);
            assert_all(&gpu.read(&out), |i| {
                let [a, b] = input[i];
                let (divisor, wide_a, wide_b) = (b & !3 | 2, a as $wide, b as $wide);
                [
                    a.wrapping_add(b), a.wrapping_mul(b), a / divisor, a % divisor, a >> (b & 7), a.saturating_add(b | 1),
                    a.saturating_sub(b | 1), ((wide_a * wide_b) >> <$type>::BITS) as $type, a.rotate_left(b as u32),
                    a.count_ones() as $type, b.leading_zeros() as $type, a.min(b), ((wide_a + wide_b) >> 1) as $type,
                    wide_a.clamp(0, 255) as $type,
                ]
            });
        )*};
    }
    check! {
        "char" i8, i128; "uchar" u8, u128; "short" i16, i128; "ushort" u16, u128;
        "int" i32, i128; "uint" u32, u128; "long" i64, i128; "ulong" u64, u128;
    }
}

fn random_floats(scale: f32) -> Vec<[f32; 2]> {
    let value = |word: u32| word.cast_signed() as f32 / 2f32.powi(31) * scale;
    random_words(2 * COUNT).chunks(2).map(|pair| [value(pair[0]), value(pair[1])]).collect()
}

pub(super) fn floats(gpu: &Gpu) {
    let source = "kernel void k(global const float2 *in, global float8 *exact, global float4 *close) {
        int i = get_global_id(0);
        float a = in[i].x, b = in[i].y;
        exact[i] = (float8)(a + b, a * b, fma(a, b, a), fmin(a, b), floor(a), rint(b), convert_int_rtp(a), convert_long(a * 0x1p40f));
        close[i] = (float4)(a / b, sqrt(fabs(a)), exp(a / 8), log(fabs(b) + 2));
    }";
    let input = random_floats(100.0);
    let (exact, close) = (gpu.buffer(&[[0f32; 8]; COUNT]), gpu.buffer(&[[0f32; 4]; COUNT]));
    gpu.launch(&gpu.kernel(source, ""), &[&gpu.buffer(&input), &exact, &close], &[COUNT], &[]);
    assert_all(&gpu.read(&exact), |i| {
        let [a, b] = input[i];
        [
            a + b,
            a * b,
            a.mul_add(b, a),
            a.min(b),
            a.floor(),
            b.round_ties_even(),
            a.ceil(),
            (a * 2f32.powi(40)).trunc(),
        ]
    });
    for (results, [a, b]) in gpu.read(&close).into_iter().zip(input) {
        for (actual, expected) in
            results.into_iter().zip([a / b, a.abs().sqrt(), (a / 8.0).exp(), (b.abs() + 2.0).ln()])
        {
            assert!(
                actual.to_bits().abs_diff(expected.to_bits()) <= 4,
                "{actual} is not {expected}, from {a} and {b}"
            );
        }
    }
}

pub(super) fn halves(gpu: &Gpu) {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global const float2 *in, global half4 *out) {
        float2 pair = in[get_global_id(0)];
        half a = pair.x, b = pair.y;
        out[get_global_id(0)] = (half4)(a + b, a * b, fmax(a, b), (half)(short)a);
    }";
    let input = random_floats(200.0);
    let out = gpu.buffer(&[[0u16; 4]; COUNT]);
    gpu.launch(&gpu.kernel(source, ""), &[&gpu.buffer(&input), &out], &[COUNT], &[]);
    assert_all(&gpu.read(&out), |i| {
        let [a, b] = input[i].map(|value| f16::from_f32(value).to_f64());
        [a + b, a * b, a.max(b), f64::from(a as i16)].map(|value| f16::from_f64(value).to_bits())
    });
}

#[test]
fn half_turns_are_exact_at_their_edges() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #define JOIN(a, b) a##b
        #define CONVERT(type) JOIN(convert_, type)
        kernel void k(global float8 *all) {
            VECTOR x = CONVERT(VECTOR)((*all).lo);
            *all = convert_float8((WIDE)(sinpi(x.s01), asinpi(x.s0), atanpi(x.s0),
                atan2pi(x.s01, x.s12), atan2pi(x.s2, x.s2), sinpi(x.s3))); }";
    let gpu = Gpu::new();
    let input = [-0.0, -1.0, f32::INFINITY, -1.5, 0.0, 0.0, 0.0, 0.0];
    let expected = [-0.0, -0.0, -0.0, -0.0, -1.0, -0.0, 0.25, 1.0_f32];
    for ty in ["half", "float", "double"] {
        let kernel = gpu.kernel(source, &format!("-DVECTOR={ty}4 -DWIDE={ty}8"));
        let output = gpu.transform(&kernel, &[input])[0];
        assert_eq!(output.map(f32::to_bits), expected.map(f32::to_bits), "{ty}: {output:?}");
    }
}

#[test]
fn a_double_is_rounded_to_a_half_only_once() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global double *all) {
            double x = all[get_global_id(0)];
            all[get_global_id(0)] = as_double((half4)(
                (half)x, convert_half_rtz(x), convert_half2_rtp((double2)x).y, convert_half_rtn(x))); }";
    let (tie, nudge) = (1.0 + 2f64.powi(-11), 2f64.powi(-40));
    // To the nearest, toward zero, up and down.
    let cases: [(f64, [u16; 4]); 8] = [
        (tie, [0x3c00, 0x3c00, 0x3c01, 0x3c00]),
        (tie + nudge, [0x3c01, 0x3c00, 0x3c01, 0x3c00]),
        (1.0 + nudge, [0x3c00, 0x3c00, 0x3c01, 0x3c00]),
        (nudge - 1.0, [0xbc00, 0xbbff, 0xbbff, 0xbc00]),
        (1e300, [0x7c00, 0x7bff, 0x7c00, 0x7bff]),
        (-1e-300, [0x8000, 0x8000, 0x8000, 0x8001]),
        (f64::INFINITY, [0x7c00; 4]),
        (-0.0, [0x8000; 4]),
    ];
    let gpu = Gpu::new();
    let output = gpu.transform(&gpu.kernel(source, ""), &cases.map(|(double, _)| double));
    for (halves, (double, expected)) in output.into_iter().zip(cases) {
        assert_eq!([0, 16, 32, 48].map(|at| (halves.to_bits() >> at) as u16), expected, "{double}");
    }
}
