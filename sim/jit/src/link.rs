//! Joins an object file's code and constants into one block that runs at any address.

use std::collections::HashMap;

use anyhow::{Context, bail, ensure};
use object::{
    Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, SectionKind, SymbolKind,
};
use sim_ir::abi::STACK_LIMIT;

/// `sub rsp`, before a 32-bit constant.
const TAKE_STACK: [u8; 3] = [0x48, 0x81, 0xec];
/// A function has saved its registers and taken its stack within so many bytes.
const PROLOGUE_SIZE: usize = 32;

/// The routine is in the first section of code, and so comes first.
pub(crate) fn link(object: &[u8]) -> anyhow::Result<Vec<u8>> {
    let file = object::File::parse(object)?;
    let of_kind = |kind| file.sections().filter(move |section| section.kind() == kind);
    let sections = || of_kind(SectionKind::Text).chain(of_kind(SectionKind::ReadOnlyData));

    let (mut image, mut starts) = (Vec::new(), HashMap::new());
    for section in sections() {
        image.resize(image.len().next_multiple_of(section.align().max(1) as usize), 0);
        starts.insert(section.index(), image.len() as u64);
        image.extend(section.data()?);
    }
    for section in sections() {
        for (offset, relocation) in section.relocations() {
            let relative =
                matches!(relocation.kind(), RelocationKind::Relative | RelocationKind::PltRelative);
            ensure!(relative && relocation.size() == 32, "the code needs {relocation:?}");
            let RelocationTarget::Symbol(symbol) = relocation.target() else {
                bail!("the code needs {relocation:?}");
            };
            let symbol = file.symbol_by_index(symbol)?;
            let start = symbol.section_index().and_then(|index| starts.get(&index));
            let target = start.with_context(|| format!("the code needs {:?}", symbol.name()))?
                + symbol.address();
            let place = starts[&section.index()] + offset;
            let distance = i32::try_from(target as i64 + relocation.addend() - place as i64)?;
            image[place as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
    }
    for function in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let size = frame_size(&image[function.address() as usize..]);
        ensure!(size <= STACK_LIMIT, "the code needs {size} bytes of stack");
    }
    Ok(image)
}

/// Or zero, for a small one. A draft keeps most of its values there, each in a place of its own.
fn frame_size(function: &[u8]) -> u32 {
    let mut instructions = function.windows(TAKE_STACK.len() + 4).take(PROLOGUE_SIZE);
    let size = instructions.find_map(|bytes| bytes.strip_prefix(&TAKE_STACK)?.try_into().ok());
    size.map_or(0, u32::from_le_bytes)
}
