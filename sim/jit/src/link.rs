//! Joins an object file's code and constants into one block that runs at any address.

use std::collections::HashMap;

use anyhow::{Context, bail, ensure};
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget, SectionKind};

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
    Ok(image)
}
