//! ELF files of either class, as plain tables.

use std::cell::Cell;

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, Sym};
use object::{LittleEndian as Le, pod};

use crate::error::{At, Result};
use crate::limits;
use crate::span::Span;

/// The file types that Intel uses, and its machine.
pub(crate) const EM_INTELGT: u16 = 205;
pub(crate) const OPENCL_TYPES: std::ops::RangeInclusive<u16> = 0xff01..=0xff05;
pub(crate) const LEGACY_ZEBIN_TYPES: std::ops::RangeInclusive<u16> = 0xff11..=0xff13;
pub(crate) const SHT_SPIRV: u32 = 0xff00_0009;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Section<'a> {
    pub name: &'a str,
    pub kind: u32,
    /// Empty for a section that takes no room in the file.
    pub data: Span<'a>,
    pub size: u64,
    pub address: u64,
    pub link: u32,
    pub info: u32,
    pub header_offset: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub kind: elf::SymbolType,
    pub global: bool,
    pub section: Option<usize>,
    pub value: u64,
    pub size: u64,
    pub entry_offset: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub symbol: usize,
    pub kind: u32,
    pub addend: Option<i64>,
    pub entry_offset: usize,
}

#[derive(Debug)]
pub(crate) struct Elf<'a> {
    pub file: Span<'a>,
    pub is_64: bool,
    pub file_type: u16,
    pub machine: u16,
    pub flags: u32,
    pub abi_version: u8,
    pub sections: Vec<Section<'a>>,
    /// Bytes of names read so far.
    name_bytes: Cell<usize>,
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(file: Span<'a>) -> Result<Self> {
        match file.bytes.get(4) {
            Some(1) => Self::parse_class::<FileHeader32<Le>>(file),
            _ => Self::parse_class::<FileHeader64<Le>>(file),
        }
    }

    fn parse_class<H: FileHeader<Endian = Le>>(file: Span<'a>) -> Result<Self> {
        let header = H::parse(file.bytes).and_then(|header| header.endian().map(|_| header));
        let header = header.map_err(|error| file.at("ELF header").malformed(error))?;
        let table_offset = file.offset.saturating_add(header.e_shoff(Le).into() as usize);
        let table_error = |error| At("ELF section table", table_offset).malformed(error);
        let headers = header.section_headers(Le, file.bytes).map_err(table_error)?;
        let mut this = Self {
            file,
            is_64: header.is_type_64(),
            file_type: header.e_type(Le).0,
            machine: header.e_machine(Le).0,
            flags: header.e_flags(Le).0,
            abi_version: header.e_ident().abi_version,
            sections: Vec::with_capacity(headers.len()),
            name_bytes: Cell::new(0),
        };
        if headers.is_empty() {
            return Ok(this);
        }
        let data = |section: &H::SectionHeader| match section.file_range(Le) {
            Some((start, size)) if section.sh_type(Le) != elf::SHT_NULL => {
                file.slice("ELF section", start, size)
            }
            _ => Ok(Span { bytes: &[], offset: table_offset }),
        };
        let names = header.shstrndx(Le, file.bytes).map_err(table_error)?;
        let names = headers.get(names as usize).ok_or_else(|| {
            At("ELF section table", table_offset).malformed("has no section of names")
        })?;
        let names = data(names)?;
        let mut total = 0;
        for (index, section) in headers.iter().enumerate() {
            let header_offset = table_offset + index * size_of::<H::SectionHeader>();
            let data = data(section)?;
            // Sections that overlap could multiply the work without bound.
            total = At("total size of ELF sections", header_offset)
                .at_most(total + data.bytes.len(), file.bytes.len())?;
            this.sections.push(Section {
                name: this.name(names, section.sh_name(Le))?,
                kind: section.sh_type(Le).0,
                data,
                size: section.sh_size(Le).into(),
                address: section.sh_addr(Le).into(),
                link: section.sh_link(Le),
                info: section.sh_info(Le),
                header_offset,
            });
        }
        Ok(this)
    }

    fn name(&self, table: Span<'a>, start: u32) -> Result<&'a str> {
        let mut rest = table;
        rest.take("ELF string table", start)?;
        let name = rest.c_str("ELF name")?;
        let limit = self.file.bytes.len().saturating_mul(limits::NAME_EXPANSION);
        self.name_bytes.set(
            rest.at("total length of ELF names")
                .at_most(self.name_bytes.get() + name.len(), limit)?,
        );
        Ok(name)
    }

    pub(crate) fn section_of_type(&self, kind: u32) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// The symbol table, with its null entry.
    pub(crate) fn symbols(&self) -> Result<Vec<Symbol<'a>>> {
        match self.section_of_type(elf::SHT_SYMTAB.0) {
            None => Ok(Vec::new()),
            Some(table) if self.is_64 => self.symbols_of_class::<elf::Sym64<Le>>(table),
            Some(table) => self.symbols_of_class::<elf::Sym32<Le>>(table),
        }
    }

    fn symbols_of_class<S: Sym<Endian = Le>>(
        &self,
        table: &Section<'a>,
    ) -> Result<Vec<Symbol<'a>>> {
        let names = self.sections.get(table.link as usize);
        let names = names.ok_or_else(|| {
            At("ELF symbol table", table.header_offset).malformed("has no section of names")
        })?;
        let large_indices =
            self.section_of_type(elf::SHT_SYMTAB_SHNDX.0).map(|section| section.data);
        let symbol = |(index, (entry, entry_offset)): (usize, (&S, usize))| {
            let section = match entry.st_shndx(Le) {
                elf::SHN_XINDEX => large_indices.and_then(|indices| indices.word(index)),
                section => Some(section.0.into())
                    .filter(|&index| index != 0 && index < elf::SHN_LORESERVE.into()),
            };
            Ok(Symbol {
                name: self.name(names.data, entry.st_name(Le))?,
                kind: entry.st_type(),
                global: entry.st_bind() != elf::STB_LOCAL,
                section: section.map(|index| index as usize),
                value: entry.st_value(Le).into(),
                size: entry.st_size(Le).into(),
                entry_offset,
            })
        };
        let mut symbols = Vec::with_capacity(table.data.bytes.len() / size_of::<S>());
        for entry in entries("ELF symbol table", table.data)?.enumerate() {
            symbols.push(symbol(entry)?);
        }
        Ok(symbols)
    }

    /// The entries of a section, if it is a table of relocations.
    pub(crate) fn relocations(&self, section: &Section<'a>) -> Result<Vec<Relocation>> {
        fn implicit<R: Rel<Endian = Le>>(data: Span<'_>) -> Result<Vec<Relocation>> {
            let convert = |(entry, entry_offset): (&R, _)| {
                let (symbol, kind) = (entry.r_sym(Le) as usize, entry.r_type(Le).0);
                Relocation {
                    offset: entry.r_offset(Le).into(),
                    symbol,
                    kind,
                    addend: None,
                    entry_offset,
                }
            };
            Ok(entries("ELF relocation table", data)?.map(convert).collect())
        }
        fn explicit<R: Rela<Endian = Le>>(data: Span<'_>) -> Result<Vec<Relocation>> {
            let convert = |(entry, entry_offset): (&R, _)| Relocation {
                offset: entry.r_offset(Le).into(),
                symbol: entry.r_sym(Le, false) as usize,
                kind: entry.r_type(Le, false).0,
                addend: Some(entry.r_addend(Le).into()),
                entry_offset,
            };
            Ok(entries("ELF relocation table with addends", data)?.map(convert).collect())
        }
        match (elf::SectionType(section.kind), self.is_64) {
            (elf::SHT_REL, true) => implicit::<elf::Rel64<Le>>(section.data),
            (elf::SHT_REL, false) => implicit::<elf::Rel32<Le>>(section.data),
            (elf::SHT_RELA, true) => explicit::<elf::Rela64<Le>>(section.data),
            (elf::SHT_RELA, false) => explicit::<elf::Rela32<Le>>(section.data),
            _ => Ok(Vec::new()),
        }
    }
}

/// The entries of a table, each with its offset in the input.
fn entries<'a, T: pod::Pod>(
    structure: &'static str,
    table: Span<'a>,
) -> Result<impl Iterator<Item = (&'a T, usize)>> {
    let entries = pod::slice_from_all_bytes::<T>(table.bytes);
    let entries =
        entries.map_err(|()| table.at(structure).malformed("is not a whole number of entries"))?;
    Ok(entries.iter().zip((table.offset..).step_by(size_of::<T>())))
}

/// Pairs the two sections in which both formats store specialization constants.
pub(crate) fn spec_constants(
    ids: Option<Span<'_>>,
    values: Option<Span<'_>>,
) -> Result<Vec<(u32, u64)>> {
    let (ids, values) = (ids.unwrap_or_default(), values.unwrap_or_default());
    if ids.bytes.len() * 2 != values.bytes.len() {
        return Err(At("specialization constants", ids.offset.max(values.offset))
            .malformed("ids and values differ in number"));
    }
    let ids = ids.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    Ok(ids.zip(values.bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)).collect())
}
