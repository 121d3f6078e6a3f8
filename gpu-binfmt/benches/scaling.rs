//! How the processor time and the peak heap of reading a program grow with its kernels: `cargo bench -p gpu-binfmt`.

use std::hint::black_box;

use gpu_binfmt::{Program, ZebinWriter};
use rustix::time::{ClockId, clock_gettime};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const COUNTS: [usize; 3] = [100, 1000, 10_000];
const ROUNDS: usize = 15;
const BYTES_PER_MIB: f64 = 1024.0 * 1024.0;

/// A zebin with this many copies of a compiled kernel.
fn zebin(count: usize) -> Vec<u8> {
    let program =
        Program::parse(include_bytes!("../tests/fixtures/22.43/basic.tgllp.zebin")).unwrap();
    let mut writer = ZebinWriter::new(program.target.clone());
    for number in 0..count {
        let mut kernel = program.kernel(0).unwrap();
        kernel.name = format!("k{number:05}").into();
        writer.set_kernel(kernel);
    }
    writer.write().unwrap()
}

/// The same for patchtokens, whose kernels simply follow each other.
fn patchtokens(count: usize) -> Vec<u8> {
    let file = include_bytes!("../tests/fixtures/22.43/basic.tgllp.patchtokens");
    let find = |text: &[u8]| file.windows(text.len()).rposition(|window| window == text).unwrap();
    let (header, kernel) = file[find(b"CTNI")..].split_at(28);
    let field = |index: usize| u32::from_le_bytes(kernel.as_chunks().0[index]) as usize;
    let size = 40 + (3..9).map(field).sum::<usize>();
    let mut bytes = [&header[..16], &(count as u32).to_le_bytes(), &header[20..]].concat();
    for number in 0..count {
        bytes.extend(
            [&kernel[..40], format!("k{number:05}\0\0").as_bytes(), &kernel[48..size]].concat(),
        );
    }
    bytes
}

fn one_kernel(bytes: &[u8]) {
    let program = Program::parse(bytes).unwrap();
    black_box(program.kernel(program.find_kernel("k00050").unwrap()).unwrap());
}

fn all_kernels(bytes: &[u8]) {
    black_box(Program::parse(bytes).unwrap().kernels().map(Result::unwrap).collect::<Vec<_>>());
}

fn cpu_milliseconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

/// Milliseconds and mebibytes. Every size reads the same number of kernels from memory that is equally cold.
fn measure(read: fn(&[u8]), bytes: &[u8], count: usize) -> [f64; 2] {
    let copies = vec![bytes.to_vec(); COUNTS[2] / count];
    HEAP.reset_peak_usage();
    let (heap, start) = (HEAP.current_usage(), cpu_milliseconds());
    copies.iter().for_each(|copy| read(copy));
    [
        (cpu_milliseconds() - start) / copies.len() as f64,
        (HEAP.peak_usage() - heap) as f64 / BYTES_PER_MIB,
    ]
}

fn main() {
    println!("{:<26}{:>8}{:>10}{:>8}{:>10}{:>8}", "", "kernels", "ms", "growth", "MiB", "growth");
    for (format, files) in [("zebin", COUNTS.map(zebin)), ("patchtokens", COUNTS.map(patchtokens))]
    {
        for (work, read) in [("one kernel", one_kernel as fn(&[u8])), ("all kernels", all_kernels)]
        {
            let mut best = [[f64::MAX; 2]; COUNTS.len()];
            for index in (0..COUNTS.len()).cycle().take(ROUNDS * COUNTS.len()) {
                let [time, heap] = measure(read, &files[index], COUNTS[index]);
                best[index] = [time.min(best[index][0]), heap];
            }
            for (index, [time, heap]) in best.into_iter().enumerate() {
                let growth = |column: usize| {
                    index.checked_sub(1).map_or(String::new(), |smaller| {
                        format!("{:.1}", best[index][column] / best[smaller][column])
                    })
                };
                println!(
                    "{:<26}{:>8}{time:>10.3}{:>8}{heap:>10.3}{:>8}",
                    format!("{format}, {work}"),
                    COUNTS[index],
                    growth(0),
                    growth(1)
                );
            }
        }
    }
}
