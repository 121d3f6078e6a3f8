//! Lists the kernels of an Intel GPU binary of any format: `cargo run --example kernels -- FILE`.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: kernels FILE")?;
    let bytes = std::fs::read(path)?;
    for program in gpu_binfmt::programs(&bytes)? {
        println!("{} for {}", program.format, program.target);
        for kernel in program.kernels() {
            let kernel = kernel?;
            let declarations = kernel.args.iter().filter_map(|arg| arg.info.as_ref());
            let args: Vec<_> =
                declarations.map(|info| format!("{} {}", info.type_name, info.name)).collect();
            println!(
                "  {}({}): SIMD{}, {} bytes",
                kernel.name,
                args.join(", "),
                kernel.simd_size,
                kernel.code.len()
            );
        }
    }
    Ok(())
}
