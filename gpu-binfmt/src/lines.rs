//! Source lines from DWARF.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use gimli::{
    AttributeValue, DebugLine, DebugLineOffset, DebugLineStr, DebugStr, EndianSlice,
    LineProgramHeader, LittleEndian,
};

use crate::elf::Elf;
use crate::encoded::Metadata;
use crate::error::{At, Result};
use crate::limits;
use crate::model::program::Program;
use crate::model::symbol::Segment;
use crate::span::Span;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

const SECTIONS: [&str; 3] = [".debug_line", ".debug_line_str", ".debug_str"];
/// Room between the made-up addresses of two kernels, so that the end of one is not the start of the next.
const GAP: u64 = 16;

/// A place in a source file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The path, which may be relative to where the compiler ran.
    pub file: &'a str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 for the whole line.
    pub column: u32,
}

#[derive(Debug, Clone, Copy)]
struct Row {
    code: usize,
    offset: u64,
    file: usize,
    /// 0 for code that has no line, and for the end of a sequence.
    line: u32,
    column: u32,
}

/// Maps offsets in a program's code to source lines. It is empty for a program that was built without `-g`.
#[derive(Debug, Clone, Default)]
pub struct LineTable {
    rows: Vec<Row>,
    files: Vec<String>,
    path_bytes: usize,
}

impl LineTable {
    /// Reads the DWARF of a program in either format.
    pub fn new(program: &Program<'_>) -> Result<Self> {
        let mut table = Self::default();
        table.read_zebin(program)?;
        for (index, code) in program.code.iter().enumerate() {
            if let Metadata::Patchtokens(source) = &code.metadata
                && source.debug_elf.bytes.starts_with(&object::elf::ELFMAG)
            {
                let elf = Elf::parse(source.debug_elf)?;
                let sections = SECTIONS.map(|name| {
                    elf.sections
                        .iter()
                        .find(|section| section.name == name)
                        .map(|section| section.data)
                });
                table.read(
                    sections.map(Option::unwrap_or_default),
                    program.pointer_size,
                    |_, address| Some((index, address)),
                )?;
            }
        }
        table.rows.sort_by_key(|row| (row.code, row.offset, row.line != 0));
        Ok(table)
    }

    /// Whether no code has a line.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The source of the instruction at `offset` in the code at this index of [`Program::code`].
    pub fn find(&self, code: usize, offset: u64) -> Option<Location<'_>> {
        let after = self.rows.partition_point(|row| (row.code, row.offset) <= (code, offset));
        let row = self.rows[..after].last().filter(|row| row.code == code && row.line != 0)?;
        Some(Location { file: &self.files[row.file], line: row.line, column: row.column })
    }

    /// All kernels of a zebin share its DWARF, so each gets an address of its own for the purpose.
    fn read_zebin(&mut self, program: &Program<'_>) -> Result<()> {
        let indices =
            SECTIONS.map(|name| program.sections.iter().position(|section| section.name == name));
        let Some(line_section) = indices[0] else { return Ok(()) };
        let sizes = program.code.iter().map(|code| code.bytes.len() as u64 + GAP);
        let first =
            program.code.iter().map(|code| code.bytes.len() as u64).max().unwrap_or(0) + GAP;
        let starts: Vec<u64> =
            sizes.scan(first, |next, size| Some(std::mem::replace(next, *next + size))).collect();
        let address =
            |segment| Some(if let Segment::Code(index) = segment { starts[index] } else { 0 });
        let lines = program.relocate(Segment::Section(line_section), &address)?;
        let span = |index: usize| Span {
            bytes: program.sections[index].bytes,
            offset: program.sections[index].offset,
        };
        let mut sections = indices.map(|index| index.map(span).unwrap_or_default());
        sections[0].bytes = &lines;
        self.read(sections, program.pointer_size, |unit, address| {
            match starts.partition_point(|&start| start <= address).checked_sub(1) {
                Some(index) => Some((index, address - starts[index])),
                // IGC leaves some units with no symbol to relocate by, but writes them in the order of the kernels.
                None => (unit < starts.len()).then_some((unit, address)),
            }
        })
    }

    /// `place` turns the number of a unit and an address in it into an index of code and an offset.
    fn read(
        &mut self,
        sections: [Span<'_>; 3],
        pointer_size: u8,
        place: impl Fn(usize, u64) -> Option<(usize, u64)>,
    ) -> Result<()> {
        let [lines, line_strings, strings] = sections;
        let strings = (
            DebugLineStr::new(line_strings.bytes, LittleEndian),
            DebugStr::new(strings.bytes, LittleEndian),
        );
        let (mut start, mut unit) = (0, 0);
        while start < lines.bytes.len() {
            let at = At("DWARF line program", lines.offset + start);
            let program = DebugLine::new(lines.bytes, LittleEndian).program(
                DebugLineOffset(start),
                pointer_size,
                None,
                None,
            );
            let program = program.map_err(|error| at.malformed(error))?;
            start += program.header().unit_length()
                + usize::from(program.header().format().initial_length_size());
            let (mut rows, mut files) = (program.rows(), HashMap::new());
            while let Some((header, row)) = rows.next_row().map_err(|error| at.malformed(error))? {
                let Some((code, offset)) = place(unit, row.address()) else { continue };
                let file = match files.entry(row.file_index()) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => {
                        *new.insert(self.add_file(path(header, row.file_index(), &strings), at)?)
                    }
                };
                let line = row
                    .line()
                    .filter(|_| !row.end_sequence())
                    .map_or(0, |line| line.get().try_into().unwrap_or(0));
                let column = if let gimli::ColumnType::Column(column) = row.column() {
                    column.get().try_into().unwrap_or(0)
                } else {
                    0
                };
                At("line table rows", at.1).at_most(self.rows.len() + 1, limits::LINE_ROWS)?;
                self.rows.push(Row { code, offset, file, line, column });
            }
            unit += 1;
        }
        Ok(())
    }

    fn add_file(&mut self, path: Option<String>, at: At) -> Result<usize> {
        let path = path.unwrap_or_else(|| "?".into());
        self.path_bytes = At("total length of source paths", at.1)
            .at_most(self.path_bytes + path.len(), limits::SOURCE_PATHS_SIZE)?;
        self.files.push(path);
        Ok(self.files.len() - 1)
    }
}

fn path<'a>(
    header: &LineProgramHeader<Reader<'a>>,
    file: u64,
    strings: &(DebugLineStr<Reader<'a>>, DebugStr<Reader<'a>>),
) -> Option<String> {
    let text = |value| match value {
        AttributeValue::String(text) => Some(text),
        AttributeValue::DebugLineStrRef(offset) => strings.0.get_str(offset).ok(),
        AttributeValue::DebugStrRef(offset) => strings.1.get_str(offset).ok(),
        _ => None,
    };
    let file = header.file(file)?;
    let name = text(file.path_name())?.to_string_lossy();
    let directory = file
        .directory(header)
        .and_then(text)
        .filter(|directory| !directory.is_empty() && !name.starts_with('/'));
    Some(directory.map_or_else(
        || name.to_string(),
        |directory| format!("{}/{name}", directory.to_string_lossy()),
    ))
}
