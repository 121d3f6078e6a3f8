//! `.note.intelgt.compat`, which names the GPU.

use object::LittleEndian;
use object::elf::FileHeader32;
use object::read::elf::NoteIterator;

use crate::elf::{Elf, LEGACY_ZEBIN_TYPES};
use crate::error::Result;
use crate::model::Unknown;
use crate::model::program::Program;
use crate::span::Span;
use crate::{IpVersion, Target};

pub(crate) const SECTION: &str = ".note.intelgt.compat";
const OWNER: &[u8; 8] = b"IntelGT\0";

const PRODUCT_FAMILY: u32 = 1;
const CORE_FAMILY: u32 = 2;
const TARGET_METADATA: u32 = 3;
const ZEBIN_VERSION: u32 = 4;
const VISA_ABI_VERSION: u32 = 5;
const PRODUCT_CONFIG: u32 = 6;
const INDIRECT_DETECTION_VERSION: u32 = 7;
const IMPLICIT_ARGS_VERSION: u32 = 8;

/// Bits of the target metadata, which early zebins keep in the ELF header's flags.
const CHECK_REVISIONS: u32 = 1 << 13;
const MACHINE_IS_CORE: u32 = 1 << 15;
const GENERATED_BY_IGC: u32 = 1 << 21;

fn apply_metadata(target: &mut Target, bits: u32) {
    if bits & CHECK_REVISIONS != 0 && target.revisions.is_none() {
        target.revisions = Some((bits >> 8 & 0x1f) as u8..=(bits >> 16 & 0x1f) as u8);
    }
}

/// What the ELF header of an early zebin says.
pub(super) fn header_target(elf: &Elf<'_>) -> Target {
    let mut target = Target::default();
    if LEGACY_ZEBIN_TYPES.contains(&elf.file_type) && elf.machine != crate::elf::EM_INTELGT {
        let field =
            if elf.flags & MACHINE_IS_CORE != 0 { &mut target.core } else { &mut target.product };
        *field = Some(elf.machine.into()).filter(|&machine| machine != 0);
        apply_metadata(&mut target, elf.flags);
    }
    target
}

pub(super) fn read<'a>(section: Span<'a>, program: &mut Program<'a>) -> Result<()> {
    let malformed = |error| section.at("IntelGT notes").malformed(error);
    // Notes have the same layout in both classes.
    let mut notes = NoteIterator::<FileHeader32<LittleEndian>>::new(LittleEndian, 4, section.bytes)
        .map_err(malformed)?;
    while let Some(note) = notes.next().map_err(malformed)? {
        let (kind, data) = (note.n_type(LittleEndian).0, Span::new(note.desc()));
        let is_ours = note.name().eq_ignore_ascii_case(&OWNER[..7]);
        let target = &mut program.target;
        match (kind, data.word(0).filter(|_| is_ours)) {
            (ZEBIN_VERSION, _) if is_ours => {
                program.version = Some(String::from_utf8_lossy(data.c_bytes()))
            }
            (PRODUCT_FAMILY | CORE_FAMILY | PRODUCT_CONFIG, Some(0))
            | (VISA_ABI_VERSION | INDIRECT_DETECTION_VERSION, Some(_)) => {}
            (PRODUCT_FAMILY, Some(product)) => target.product = Some(product),
            (CORE_FAMILY, Some(core)) => target.core = Some(core),
            (TARGET_METADATA, Some(bits)) => apply_metadata(target, bits),
            (PRODUCT_CONFIG, Some(bits)) => {
                let named = Target::from(IpVersion::unpack(bits));
                (target.chip, target.revisions) = (named.chip, named.revisions);
            }
            (IMPLICIT_ARGS_VERSION, Some(version)) => program.implicit_args_version = version,
            _ => program.unknown.push(Unknown {
                name: format!("note {kind}"),
                offset: section.offset,
                data: data.bytes.into(),
            }),
        }
    }
    Ok(())
}

/// The notes for a program that has none of its own to copy.
pub(crate) fn write(program: &Program<'_>, version: &str) -> Vec<u8> {
    let target = &program.target;
    let ip_version = target.ip_version();
    let revisions = target.revisions.as_ref().filter(|_| ip_version.is_none());
    let revision_bits = revisions.map_or(0, |range| {
        CHECK_REVISIONS | u32::from(range.start() & 0x1f) << 8 | u32::from(range.end() & 0x1f) << 16
    });
    let words = [
        (PRODUCT_FAMILY, target.product),
        (CORE_FAMILY, target.core),
        (TARGET_METADATA, Some(GENERATED_BY_IGC | revision_bits)),
        (PRODUCT_CONFIG, ip_version.map(IpVersion::pack)),
        (
            IMPLICIT_ARGS_VERSION,
            Some(program.implicit_args_version).filter(|&version| version != 0),
        ),
    ];
    let words =
        words.into_iter().filter_map(|(kind, word)| Some((kind, word?.to_le_bytes().to_vec())));
    let mut section = Vec::new();
    for (kind, data) in words.chain([(ZEBIN_VERSION, format!("{version}\0").into_bytes())]) {
        section.extend(
            [OWNER.len() as u32, data.len() as u32, kind].into_iter().flat_map(u32::to_le_bytes),
        );
        section.extend(OWNER.iter().chain(&data));
        section.resize(section.len().next_multiple_of(4), 0);
    }
    section
}
