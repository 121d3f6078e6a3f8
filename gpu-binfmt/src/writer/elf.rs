//! The ELF file of a zebin.

use std::borrow::Cow;
use std::collections::HashMap;

use object::LittleEndian;
use object::elf::{self, SectionFlags, SectionType};
use object::write::elf::{
    Encoder, FileHeader, FileHeaderLayout, ProgramHeader, Rel, SectionHeader, Sym,
};

use super::{VERSION, ZebinWriter, ze_info};
use crate::encoded::Metadata;
use crate::error::{Error, Result};
use crate::model::symbol::{Data, Segment, Symbol, SymbolKind};
use crate::relocate::{self, Addresses};
use crate::zebin::{self, notes};

const SHT_MISC: SectionType = SectionType(0xff00_0014);
const ALIGNMENT: usize = 8;

struct Section<'w> {
    header: SectionHeader,
    bytes: Cow<'w, [u8]>,
}

struct File<'w> {
    writer: &'w ZebinWriter<'w>,
    /// Set for an executable.
    addresses: Option<&'w dyn Addresses>,
    encoder: Encoder<LittleEndian>,
    /// Without the null section.
    sections: Vec<Section<'w>>,
    /// The names of sections and of symbols.
    names: Vec<u8>,
    /// The section of each segment's initialised and zeroed part.
    indices: HashMap<(Segment, bool), u32>,
}

pub(super) fn write<'w>(
    writer: &'w ZebinWriter<'w>,
    addresses: Option<&'w dyn Addresses>,
) -> Result<Vec<u8>> {
    let encoder = Encoder::new(
        LittleEndian,
        writer.program.pointer_size == 8,
        elf::Machine(crate::elf::EM_INTELGT),
    );
    let mut file = File {
        writer,
        addresses,
        encoder,
        sections: Vec::new(),
        names: vec![0],
        indices: HashMap::new(),
    };
    let segments = file.add_segments()?;
    file.add_metadata()?;
    let symbols = file.add_symbols()?;
    file.add_gtpin_info(&symbols)?;
    // An executable keeps only those that say which code its DWARF describes.
    for segment in segments
        .into_iter()
        .filter(|segment| addresses.is_none() || matches!(segment, Segment::Section(_)))
    {
        file.add_relocations(segment, &symbols)?;
    }
    file.finish()
}

/// The symbol table as written, which has its local symbols first.
struct SymbolTable<'w> {
    section: u32,
    /// The entry of each of the program's symbols.
    entries: Vec<u32>,
    functions: HashMap<&'w str, u32>,
}

impl<'w> File<'w> {
    fn add_name(&mut self, name: &str) -> Result<u32> {
        if name.contains('\0') {
            return Err(Error::Unsupported(format!(
                "the name `{}` has a zero byte",
                name.escape_debug()
            )));
        }
        let offset = self
            .names
            .len()
            .try_into()
            .map_err(|_| Error::Unsupported("the names take more than 4 GiB".into()))?;
        self.names.extend(name.bytes().chain([0]));
        Ok(offset)
    }

    fn add(
        &mut self,
        name: &str,
        header: SectionHeader,
        bytes: impl Into<Cow<'w, [u8]>>,
    ) -> Result<u32> {
        let bytes = bytes.into();
        let header = SectionHeader {
            sh_name: self.add_name(name)?,
            sh_size: header.sh_size.max(bytes.len() as u64),
            ..header
        };
        self.sections.push(Section { header, bytes });
        Ok(self.sections.len() as u32)
    }

    fn address(&self, segment: Segment) -> u64 {
        self.addresses.and_then(|addresses| addresses.segment(segment)).unwrap_or(0)
    }

    fn add_segments(&mut self) -> Result<Vec<Segment>> {
        let program = &self.writer.program;
        let has_symbols =
            |segment| program.symbols.iter().any(|symbol| symbol.segment == Some(segment));
        let is_used = |&segment: &Segment| {
            program.segment(segment).is_some_and(|data| data.size() != 0) || has_symbols(segment)
        };
        let data =
            [Segment::Constants, Segment::Globals, Segment::Strings].into_iter().filter(is_used);
        let segments: Vec<_> = (0..program.code.len())
            .map(Segment::Code)
            .chain(data)
            .chain((0..program.sections.len()).map(Segment::Section))
            .collect();
        for &segment in &segments {
            let data = match segment {
                Segment::Code(index) => Data { bytes: self.writer.code(index), zeroed: 0 },
                _ => program.segment(segment).unwrap_or_default(),
            };
            self.add_segment(segment, data)?;
        }
        Ok(segments)
    }

    fn add_segment(&mut self, segment: Segment, data: Data<'w>) -> Result<()> {
        let program = &self.writer.program;
        let (sh_type, sh_flags) = match segment {
            Segment::Code(_) => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Segment::Globals => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Segment::Constants | Segment::Strings => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Segment::Section(index) => {
                (SectionType(program.sections[index].section_type), SectionFlags::default())
            }
        };
        let header = SectionHeader {
            sh_type,
            sh_flags,
            sh_addr: self.address(segment),
            ..SectionHeader::default()
        };
        let sh_addr = if header.sh_addr == 0 {
            0
        } else {
            header.sh_addr.wrapping_add(data.bytes.len() as u64)
        };
        let zeroed =
            SectionHeader { sh_type: elf::SHT_NOBITS, sh_addr, sh_size: data.zeroed, ..header };
        let index =
            self.add(&program.segment_name(segment), header, self.loaded(segment, data.bytes))?;
        self.indices.insert((segment, false), index);
        if data.zeroed != 0 {
            let name = if segment == Segment::Globals {
                zebin::ZEROED_GLOBALS
            } else {
                zebin::ZEROED_CONSTANTS
            };
            let index = self.add(name, zeroed, &[][..])?;
            self.indices.insert((segment, true), index);
        }
        Ok(())
    }

    /// In an executable, applies the relocations whose symbols have an address.
    fn loaded(&self, segment: Segment, bytes: &'w [u8]) -> Cow<'w, [u8]> {
        let program = &self.writer.program;
        let mut bytes = Cow::Borrowed(bytes);
        for relocation in program.relocations_in(segment) {
            let Some((addresses, index)) = self.addresses.zip(relocation.symbol) else { continue };
            let symbol = &program.symbols[index];
            let defined =
                symbol.segment.map(|segment| self.address(segment).wrapping_add(symbol.offset));
            if let Some(address) = defined.or_else(|| addresses.external(symbol.name)) {
                relocate::store(bytes.to_mut(), relocation, address);
            }
        }
        bytes
    }

    fn add_metadata(&mut self) -> Result<()> {
        let program = &self.writer.program;
        let of_type = |sh_type| SectionHeader { sh_type, ..SectionHeader::default() };
        if let Some(spirv) = program.spirv {
            self.add(".spv", of_type(SectionType(crate::elf::SHT_SPIRV)), spirv)?;
        }
        if let Some(options) = &program.build_options {
            self.add(zebin::BUILD_OPTIONS, of_type(SHT_MISC), options.as_bytes())?;
        }
        if !program.spec_constants.is_empty() {
            let constants = || program.spec_constants.iter();
            self.add(
                zebin::SPEC_CONSTANT_IDS,
                of_type(SHT_MISC),
                Vec::from_iter(constants().flat_map(|constant| constant.0.to_le_bytes())),
            )?;
            self.add(
                zebin::SPEC_CONSTANT_VALUES,
                of_type(SHT_MISC),
                Vec::from_iter(constants().flat_map(|constant| constant.1.to_le_bytes())),
            )?;
        }
        self.add(
            ".ze_info",
            of_type(SectionType(zebin::SHT_ZE_INFO)),
            ze_info::write(self.writer)?.into_bytes(),
        )?;
        let copied = program
            .zebin
            .notes
            .as_ref()
            .filter(|(_, target)| *target == program.target)
            .map(|&(bytes, _)| Cow::from(bytes));
        let notes = copied.unwrap_or_else(|| {
            notes::write(program, program.version.as_deref().unwrap_or(VERSION)).into()
        });
        self.add(notes::SECTION, SectionHeader { sh_addralign: 4, ..of_type(elf::SHT_NOTE) }, notes)
            .map(drop)
    }

    /// The program's symbols, then one for each kernel that lacks its own.
    fn symbols(&self) -> Vec<Symbol<'w>> {
        let program = &self.writer.program;
        let mut symbols = program.symbols.clone();
        let mut has_symbol = vec![false; program.code.len()];
        for symbol in &symbols {
            if let Some(Segment::Code(index)) = symbol.segment {
                has_symbol[index] |= symbol.name == program.code[index].name;
            }
        }
        for (index, code) in program
            .code
            .iter()
            .enumerate()
            .filter(|(index, code)| !has_symbol[*index] && !code.name.is_empty())
        {
            let (segment, size) = (Some(Segment::Code(index)), code.unpadded_size as u64);
            symbols.push(Symbol {
                name: &code.name,
                kind: SymbolKind::Function,
                exported: false,
                segment,
                offset: 0,
                size,
            });
        }
        symbols
    }

    fn add_symbols(&mut self) -> Result<SymbolTable<'w>> {
        let symbols = self.symbols();
        let mut order: Vec<usize> = (0..symbols.len()).collect();
        order.sort_by_key(|&index| symbols[index].exported);
        let mut table =
            SymbolTable { section: 0, entries: vec![0; symbols.len()], functions: HashMap::new() };
        let (mut bytes, mut large_indices) = (Vec::new(), vec![0]);
        self.encoder.null_symbol(&mut bytes);
        for (entry, index) in (1..).zip(order) {
            let symbol = self.symbol(&symbols[index])?;
            large_indices.push(self.encoder.symbol(&mut bytes, &symbol).unwrap_or(0));
            table.entries[index] = entry;
            if symbols[index].kind == SymbolKind::Function {
                table.functions.insert(symbols[index].name, entry);
            }
        }
        let locals = 1 + symbols.iter().filter(|symbol| !symbol.exported).count() as u32;
        // `finish` links it to the names.
        table.section =
            self.add(".symtab", self.encoder.symtab_section_header(0, locals), bytes)?;
        if large_indices.iter().any(|&index| index != 0) {
            let bytes = Vec::from_iter(large_indices.into_iter().flat_map(u32::to_le_bytes));
            self.add(
                ".symtab_shndx",
                self.encoder.symtab_shndx_section_header(table.section),
                bytes,
            )?;
        }
        Ok(table)
    }

    fn symbol(&mut self, symbol: &Symbol<'_>) -> Result<Sym> {
        let place = symbol.segment.map(|segment| {
            let initialised =
                self.writer.program.segment(segment).map_or(0, |data| data.bytes.len() as u64);
            match self.indices.get(&(segment, true)) {
                Some(&zeroed) if symbol.offset >= initialised => {
                    (zeroed, symbol.offset - initialised)
                }
                _ => (self.indices[&(segment, false)], symbol.offset),
            }
        });
        let kind = match symbol.kind {
            SymbolKind::Function => elf::STT_FUNC,
            SymbolKind::Variable => elf::STT_OBJECT,
            SymbolKind::Other => elf::STT_NOTYPE,
        };
        Ok(Sym {
            section: place.map(|place| place.0),
            st_name: self.add_name(symbol.name)?,
            st_info: elf::SymbolInfo::new(
                if symbol.exported { elf::STB_GLOBAL } else { elf::STB_LOCAL },
                kind,
            ),
            st_value: place.map_or(symbol.offset, |(section, offset)| {
                self.sections[section as usize - 1].header.sh_addr.wrapping_add(offset)
            }),
            st_size: symbol.size,
            st_other: elf::SymbolOther::default(),
            st_shndx: elf::SHN_UNDEF,
        })
    }

    fn add_gtpin_info(&mut self, symbols: &SymbolTable<'_>) -> Result<()> {
        let writer = self.writer;
        let symbol_of = |name: &str| symbols.functions.get(name).copied().unwrap_or(0);
        for (index, code) in writer.program.code.iter().enumerate() {
            let info = match (&writer.edits[index].metadata, &code.metadata) {
                (None, Metadata::Zebin(source)) => source.gtpin_info.map(Cow::from),
                _ => writer.metadata(index)?.and_then(|kernel| kernel.gtpin_info),
            };
            if let Some(info) = info {
                let header = SectionHeader {
                    sh_type: SectionType(zebin::SHT_GTPIN_INFO),
                    sh_info: symbol_of(&code.name),
                    ..SectionHeader::default()
                };
                self.add(&format!("{}{}", zebin::GTPIN_INFO_PREFIX, code.name), header, info)?;
            }
        }
        for (index, section) in writer.program.sections.iter().enumerate() {
            if let Some(function) = section.name.strip_prefix(zebin::GTPIN_INFO_PREFIX) {
                self.sections[self.indices[&(Segment::Section(index), false)] as usize - 1]
                    .header
                    .sh_info = symbol_of(function);
            }
        }
        Ok(())
    }

    fn add_relocations(&mut self, segment: Segment, symbols: &SymbolTable<'_>) -> Result<()> {
        let program = &self.writer.program;
        for (prefix, has_addend) in [(".rel", false), (".rela", true)] {
            let mut bytes = Vec::new();
            for relocation in program
                .relocations_in(segment)
                .iter()
                .filter(|relocation| relocation.addend.is_some() == has_addend)
            {
                let entry = Rel {
                    r_offset: relocation.offset,
                    r_sym: relocation.symbol.map_or(0, |index| symbols.entries[index]),
                    r_type: elf::RelocationType(relocation.kind.code()),
                    r_addend: relocation.addend.unwrap_or(0),
                };
                self.encoder.relocation(&mut bytes, has_addend, &entry);
            }
            if !bytes.is_empty() {
                let header = self.encoder.relocation_section_header(has_addend);
                let header = SectionHeader {
                    sh_link: symbols.section,
                    sh_info: self.indices[&(segment, false)],
                    ..header
                };
                self.add(&format!("{prefix}{}", program.segment_name(segment)), header, bytes)?;
            }
        }
        Ok(())
    }

    /// Gives each section its place after `start`, and returns the end.
    fn lay_out(&mut self, start: u64) -> u64 {
        self.sections.iter_mut().fold(start, |end, section| {
            section.header.sh_offset = end.next_multiple_of(ALIGNMENT as u64);
            section.header.sh_offset + section.bytes.len() as u64
        })
    }

    fn finish(mut self) -> Result<Vec<u8>> {
        let encoder = self.encoder;
        let names_index = self.add(".strtab", encoder.strtab_section_header(), Vec::new())?;
        for Section { header, bytes } in &mut self.sections {
            match header.sh_type {
                elf::SHT_SYMTAB => header.sh_link = names_index,
                elf::SHT_STRTAB => {
                    (header.sh_size, *bytes) =
                        (self.names.len() as u64, std::mem::take(&mut self.names).into())
                }
                _ => {}
            }
        }
        let is_loaded = |section: &&Section<'_>| section.header.sh_addr != 0;
        let segment_num = self.sections.iter().filter(is_loaded).count() as u32;
        let e_phoff = if segment_num == 0 { 0 } else { encoder.file_header_size() };
        let end = self.lay_out(
            encoder.file_header_size() + u64::from(segment_num) * encoder.program_header_size(),
        );
        let e_shoff = end.next_multiple_of(ALIGNMENT as u64);
        let layout = FileHeaderLayout {
            e_phoff,
            segment_num,
            e_shoff,
            section_num: names_index + 1,
            shstrtab_index: names_index,
        };
        let header = FileHeader {
            abi_version: self.writer.program.zebin.abi_version.unwrap_or(1),
            e_type: if self.addresses.is_some() { elf::ET_EXEC } else { elf::ET_REL },
            e_machine: elf::Machine(crate::elf::EM_INTELGT),
            ..FileHeader::default()
        };
        let mut file = Vec::new();
        encoder
            .file_header(&mut file, &header, &layout)
            .map_err(|error| Error::Unsupported(error.to_string()))?;
        for section in self.sections.iter().filter(is_loaded) {
            encoder.program_header(&mut file, &load_command(section));
        }
        for section in &self.sections {
            file.resize(section.header.sh_offset as usize, 0);
            file.extend_from_slice(&section.bytes);
        }
        file.resize(e_shoff as usize, 0);
        encoder.null_section_header(&mut file, &layout);
        self.sections.iter().for_each(|section| encoder.section_header(&mut file, &section.header));
        Ok(file)
    }
}

fn load_command(Section { header, bytes }: &Section<'_>) -> ProgramHeader {
    let permission =
        |flag, permission| if header.sh_flags.contains(flag) { permission } else { elf::PF_R };
    ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R
            | permission(elf::SHF_EXECINSTR, elf::PF_X)
            | permission(elf::SHF_WRITE, elf::PF_W),
        p_offset: header.sh_offset,
        p_vaddr: header.sh_addr,
        p_paddr: 0,
        p_filesz: bytes.len() as u64,
        p_memsz: header.sh_size,
        p_align: 1,
    }
}
