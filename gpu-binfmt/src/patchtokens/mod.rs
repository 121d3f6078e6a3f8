//! Patchtokens: a header, the program's tokens, and for each kernel its heaps and its tokens.

mod args;
mod kernel;
mod token;

use std::borrow::Cow;
use std::collections::HashMap;

pub(crate) use self::kernel::{decode_kernel, verify_checksum};
use self::token::Token;
use crate::encoded::Metadata;
use crate::error::{At, Result};
use crate::limits;
use crate::model::names;
use crate::model::program::{Format, Program};
use crate::model::symbol::{Relocation, RelocationKind, Segment, Symbol, SymbolKind};
use crate::span::{Span, join};
use crate::target::Target;

pub(crate) const MAGIC: [u8; 4] = *b"CTNI";

const KERNEL_HEADER_SIZE: usize = 40;

pub(crate) fn read<'a>(mut rest: Span<'a>, debug_data: Option<Span<'a>>) -> Result<Program<'a>> {
    let header = rest.at("patchtokens header");
    let [magic, version, core, pointer_size, kernel_count, _stepping, token_bytes] =
        rest.words(header.0)?;
    if magic.to_le_bytes() != MAGIC {
        return Err(header.malformed(format!("has the magic number {magic:#x}")));
    }
    if !matches!(pointer_size, 4 | 8) {
        return Err(header.malformed(format!("has pointers of {pointer_size} bytes")));
    }
    At("kernel count", header.1).at_most(kernel_count as usize, limits::KERNELS)?;
    let mut program = Program::new(
        Format::Patchtokens,
        Target { core: Some(core), ..Target::default() },
        pointer_size as u8,
    );
    program.version = Some(version.to_string().into());
    let tokens = rest.take("program patch list", token_bytes)?;

    let debug_data = debug_data.map(read_debug_data).transpose()?.unwrap_or_default();
    let mut code =
        Vec::with_capacity((kernel_count as usize).min(rest.bytes.len() / KERNEL_HEADER_SIZE));
    for _ in 0..kernel_count {
        code.push(kernel::take_kernel(&mut rest, version, &debug_data)?);
    }
    program.set_code(code, header.1)?;

    let mut linker = Linker { program, by_name: HashMap::new(), relocation_tables: Vec::new() };
    linker.read_program_tokens(tokens)?;
    linker.read_kernel_tables()?;
    linker.finish()
}

/// A kernel's ELF file with DWARF, and its map from virtual to machine instructions.
type DebugData<'a> = HashMap<&'a str, [Span<'a>; 2]>;

fn read_debug_data(mut rest: Span<'_>) -> Result<DebugData<'_>> {
    let [_magic, _version, _size, _core, _stepping, _pointer_size, count] =
        rest.words("debug data header")?;
    let mut kernels = HashMap::new();
    for _ in 0..count {
        let [name_size, elf_size, map_size] = rest.words("kernel debug data header")?;
        let name = rest
            .take("kernel debug data name", u64::from(name_size).next_multiple_of(4))?
            .c_str("kernel name")?;
        kernels.insert(
            name,
            [rest.take("kernel debug ELF", elf_size)?, rest.take("kernel debug map", map_size)?],
        );
    }
    Ok(kernels)
}

/// Gathers the symbols and relocations, which are spread over the program's and the kernels' tokens.
struct Linker<'a> {
    program: Program<'a>,
    by_name: HashMap<&'a str, usize>,
    /// Read last, when all symbols are known.
    relocation_tables: Vec<(Segment, Token<'a>)>,
}

impl<'a> Linker<'a> {
    fn read_program_tokens(&mut self, mut list: Span<'a>) -> Result<()> {
        let mut after_data = Vec::new();
        while let Some(mut token) = Token::take(&mut list)? {
            // The data follows its token, whose size does not count it.
            let (data, size) = match token.code {
                token::GLOBALS_DATA => (&mut self.program.globals, token.words::<3>()?[2]),
                token::CONSTANTS_DATA => (&mut self.program.constants, token.words::<2>()?[1]),
                _ => {
                    after_data.push(token);
                    continue;
                }
            };
            if !data.bytes.is_empty() {
                return Err(
                    At("patch token", token.offset).malformed("is a second segment of its kind")
                );
            }
            data.bytes = list.take("program-scope data", size)?.bytes;
        }
        for token in after_data {
            match token.code {
                token::POINTER_IN_GLOBALS => self.read_pointer(token, Segment::Globals)?,
                token::POINTER_IN_CONSTANTS => self.read_pointer(token, Segment::Constants)?,
                token::SYMBOL_TABLE => self.read_symbols(token, None)?,
                token::HOST_ACCESS_TABLE => self.read_host_names(token)?,
                _ => self.program.unknown.push(token.unknown()),
            }
        }
        Ok(())
    }

    fn read_kernel_tables(&mut self) -> Result<()> {
        for index in 0..self.program.code.len() {
            let Metadata::Patchtokens(source) = &self.program.code[index].metadata else {
                continue;
            };
            let mut list = source.tokens;
            while let Some(token) = Token::take(&mut list)? {
                match token.code {
                    token::SYMBOL_TABLE => self.read_symbols(token, Some(Segment::Code(index)))?,
                    token::RELOCATION_TABLE => {
                        self.relocation_tables.push((Segment::Code(index), token))
                    }
                    token::HOST_ACCESS_TABLE => self.read_host_names(token)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Program<'a>> {
        for (segment, table) in std::mem::take(&mut self.relocation_tables) {
            for mut entry in table.table(9)? {
                let at = entry.offset;
                let [kind, offset] = entry.words("relocation")?;
                let name = entry.c_str("relocation symbol")?;
                let symbol =
                    if name.is_empty() { None } else { Some(self.symbol_named(name, None, at)?) };
                if kind != 0 {
                    let kind = RelocationKind::from_code(kind);
                    self.program.add_relocation(
                        Relocation { segment, offset: offset.into(), kind, symbol, addend: None },
                        at,
                    )?;
                }
            }
        }
        self.program.relocations.sort_by_key(|relocation| relocation.segment);
        Ok(self.program)
    }

    /// The symbol with this name. If there is none, it becomes the start of `segment`, or undefined.
    fn symbol_named(
        &mut self,
        name: &'a str,
        segment: Option<Segment>,
        at: usize,
    ) -> Result<usize> {
        if let Some(&index) = self.by_name.get(name) {
            return Ok(index);
        }
        let kind = if segment.is_some() { SymbolKind::Variable } else { SymbolKind::Other };
        let symbol =
            Symbol { name, kind, exported: segment.is_none(), segment, offset: 0, size: 0 };
        let index = self.program.add_symbol(symbol, at)?;
        self.by_name.insert(name, index);
        Ok(index)
    }

    /// A pointer in a data segment, which holds its offset from the start of a segment.
    fn read_pointer(&mut self, mut token: Token<'a>, segment: Segment) -> Result<()> {
        let [_buffer, low, high, target_type] = token.words()?;
        let (name, target) = match target_type {
            0 => (names::GLOBALS, Segment::Globals),
            1 => (names::CONSTANTS, Segment::Constants),
            _ => {
                return Err(At("program-scope pointer", token.offset)
                    .malformed(format!("points to buffer type {target_type}")));
            }
        };
        let symbol = Some(self.symbol_named(name, Some(target), token.offset)?);
        let kind = if self.program.pointer_size == 8 {
            RelocationKind::Address
        } else {
            RelocationKind::Low32
        };
        self.program.add_relocation(
            Relocation { segment, offset: join(low, high), kind, symbol, addend: None },
            token.offset,
        )
    }

    fn read_symbols(&mut self, table: Token<'a>, code: Option<Segment>) -> Result<()> {
        for mut entry in table.table(13)? {
            let at = entry.offset;
            // Compilers that widened the offset to 64 bits also pad each entry to that alignment.
            let (kind, offset, size) = if entry.bytes.len() % 8 == 0 {
                entry
                    .words("symbol")
                    .map(|[kind, _, low, high, size]| (kind, join(low, high), size))?
            } else {
                entry.words("symbol").map(|[kind, offset, size]| (kind, offset.into(), size))?
            };
            let name = entry.c_str("symbol name")?;
            let (kind, segment) = match kind {
                2 | 6 if code.is_some() => (SymbolKind::Function, code),
                3 => (SymbolKind::Variable, Some(Segment::Globals)),
                4 => (SymbolKind::Variable, Some(Segment::Constants)),
                // Undefined symbols are added by the relocations that need them; samplers have no address.
                _ => continue,
            };
            let index = self.program.add_symbol(
                Symbol { name, kind, exported: true, segment, offset, size: size.into() },
                at,
            )?;
            self.by_name.insert(name, index);
        }
        Ok(())
    }

    fn read_host_names(&mut self, table: Token<'a>) -> Result<()> {
        for mut entry in table.table(2)? {
            let device_name = entry
                .take("host access entry", entry.bytes.len() as u64 / 2)?
                .c_str("symbol name")?;
            self.program
                .host_names
                .push((Cow::from(device_name), entry.c_str("host name")?.into()));
        }
        Ok(())
    }
}
