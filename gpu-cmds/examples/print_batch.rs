//! Prints the batch buffer in the file that is named on the command line.

use std::error::Error;

use gpu_cmds::{AnyCommand, Decoder};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: print_batch FILE")?;
    let bytes = std::fs::read(path)?;
    let dwords: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    for decoded in Decoder::<AnyCommand>::new(&dwords) {
        let decoded = decoded?;
        println!("{:#06x}  {decoded}", decoded.offset);
    }
    Ok(())
}
