//! The picture of `julia.cl`, computed by the CPU.

use crate::{HEIGHT, ITERATIONS, PIXEL_SIZE, WIDTH};

type Complex = [f32; 2];

const C: Complex = [-0.7269, 0.1889];

fn times(a: Complex, b: Complex) -> Complex {
    [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]
}

fn norm(z: Complex) -> f32 {
    z[0] * z[0] + z[1] * z[1]
}

fn shade(mut z: Complex) -> [f32; 3] {
    let mut slope = [1.0, 0.0];
    let mut n = 0;
    while n < ITERATIONS && norm(z) < 256.0 {
        slope = times(z, slope).map(|part| 2.0 * part);
        let square = times(z, z);
        z = [square[0] + C[0], square[1] + C[1]];
        n += 1;
    }
    if n == ITERATIONS {
        return [0.01, 0.01, 0.03];
    }
    let depth = ((n + 4) as f32 - norm(z).log2().log2()).log2();
    let largest = slope[0].abs().max(slope[1].abs());
    let normal = times(z, [slope[0] / largest, -slope[1] / largest]);
    let light = 0.72 + 0.28 * (normal[0] - normal[1]) / (2.0 * norm(normal)).sqrt();
    [4.1, 4.75, 5.45].map(|phase| {
        (0.5 + 0.5 * (1.15 * depth + phase).cos()) * light * (0.035 * depth * depth).min(1.0)
    })
}

pub(crate) fn pixel(index: usize) -> [u8; 3] {
    let (x, y) =
        ((index % WIDTH) as f32 - (WIDTH / 2) as f32, (index / WIDTH) as f32 - (HEIGHT / 2) as f32);
    let samples = [[0.0, 0.0], [0.5, 0.0], [0.0, 0.5], [0.5, 0.5]]
        .map(|[dx, dy]| shade([(x + dx) * PIXEL_SIZE, (y + dy) * PIXEL_SIZE]));
    [0, 1, 2].map(|channel| {
        let mean = samples.iter().map(|sample| sample[channel]).sum::<f32>() / 4.0;
        (255.0 * mean.powf(0.75)).round() as u8
    })
}
