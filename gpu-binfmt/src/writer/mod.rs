//! Writing zebin.

mod elf;
mod ze_info;

use std::borrow::Cow;

use crate::encoded::Metadata;
use crate::error::{Error, Result};
use crate::model::kernel::Kernel;
use crate::model::program::{Code, Format, Program};
use crate::model::symbol::Segment;
use crate::relocate::Addresses;
use crate::target::Target;

/// The version that a program gets if it did not come from a zebin.
const VERSION: &str = "1.39";

/// Writes a program as a zebin: unchanged, with kernels added or replaced, or converted from patchtokens.
///
/// A zebin's notes, sections and metadata are copied with all that this crate does not interpret. DWARF is not
/// updated for new code, and that of patchtokens is left out.
#[derive(Debug, Clone)]
pub struct ZebinWriter<'a> {
    program: Program<'a>,
    /// An edit for each of the program's pieces of code.
    edits: Vec<Edit<'a>>,
}

#[derive(Debug, Clone, Default)]
struct Edit<'a> {
    code: Option<Cow<'a, [u8]>>,
    metadata: Option<Kernel<'a>>,
}

impl<'a> From<Program<'a>> for ZebinWriter<'a> {
    fn from(mut program: Program<'a>) -> Self {
        if program.format != Format::Zebin {
            program.version = Some(VERSION.into());
            program.sections.clear();
        }
        Self { edits: vec![Edit::default(); program.code.len()], program }
    }
}

impl<'a> ZebinWriter<'a> {
    /// Starts a 64-bit program with no kernels.
    pub fn new(target: Target) -> Self {
        let mut program = Program::new(Format::Zebin, target, 8);
        program.version = Some(VERSION.into());
        program.into()
    }

    /// Adds a kernel, or replaces the code and metadata of the one with its name. Relocations and symbols
    /// stay where they are. Of its [`unknown`](Kernel::unknown) keys, those of `execution_env` are written.
    pub fn set_kernel(&mut self, kernel: Kernel<'a>) -> &mut Self {
        let program = &mut self.program;
        let index = *program.code_by_name.entry(kernel.name.clone()).or_insert_with(|| {
            program.code.push(Code {
                name: kernel.name.clone(),
                bytes: &[],
                unpadded_size: 0,
                metadata: Metadata::None,
            });
            self.edits.push(Edit::default());
            program.code.len() - 1
        });
        self.set_code(index, kernel.code.clone());
        self.edits[index].metadata = Some(kernel);
        self
    }

    /// Gives a kernel other code. `moved` maps an offset in the old code to the new code, and is applied to
    /// relocations, symbols and entry points; with `None` a relocation is dropped and the others move to 0.
    /// Pass `Some` if nothing has moved.
    pub fn replace_code(
        &mut self,
        kernel: &str,
        code: impl Into<Cow<'a, [u8]>>,
        moved: impl Fn(u64) -> Option<u64>,
    ) -> Result<&mut Self> {
        let index = *self
            .program
            .code_by_name
            .get(kernel)
            .ok_or_else(|| Error::NotFound(format!("kernel `{kernel}`")))?;
        if let Some(mut kernel) = self.metadata(index)? {
            let old = [kernel.skip_per_thread_load_offset, kernel.skip_set_ffid_offset];
            let move_entry = |offset: u32| {
                moved(offset.into())
                    .filter(|_| offset != 0)
                    .map_or(0, |new| new.try_into().unwrap_or(u32::MAX))
            };
            let new = old.map(move_entry);
            if new != old {
                [kernel.skip_per_thread_load_offset, kernel.skip_set_ffid_offset] = new;
                self.edits[index].metadata = Some(kernel);
            }
        }
        let segment = Segment::Code(index);
        self.program.relocations.retain_mut(|relocation| {
            relocation.segment != segment
                || moved(relocation.offset).map(|offset| relocation.offset = offset).is_some()
        });
        for symbol in self
            .program
            .symbols
            .iter_mut()
            .filter(|symbol| symbol.segment == Some(segment) && symbol.name != kernel)
        {
            let start = moved(symbol.offset);
            let end = moved(symbol.offset.saturating_add(symbol.size));
            symbol.size = start.zip(end).map_or(0, |(start, end)| end.saturating_sub(start));
            symbol.offset = start.unwrap_or(0);
        }
        self.set_code(index, code.into());
        Ok(self)
    }

    /// The zebin. It has been read back, so this crate accepts it.
    ///
    /// Fails with [`Error::Unsupported`] for what zebin cannot express, such as a patchtokens kernel that prints:
    /// its code names strings by index, and zebin's by address.
    pub fn write(&self) -> Result<Vec<u8>> {
        let bytes = elf::write(self, None)?;
        let check = Program::parse(&bytes).and_then(|program| program.validate());
        check
            .map_err(|error| Error::Unsupported(format!("the zebin would be invalid: {error}")))?;
        Ok(bytes)
    }

    /// The zebin as debuggers and profilers want it: an executable whose sections and symbols have their
    /// `addresses`, with the relocations applied. Segments that have no address are left at 0.
    pub fn write_loaded(&self, addresses: &impl Addresses) -> Result<Vec<u8>> {
        elf::write(self, Some(addresses))
    }

    fn set_code(&mut self, index: usize, code: Cow<'a, [u8]>) {
        if *code == *self.code(index) {
            return;
        }
        let size = code.len() as u64;
        let Code { name, unpadded_size, .. } = &mut self.program.code[index];
        *unpadded_size = code.len();
        for symbol in self
            .program
            .symbols
            .iter_mut()
            .filter(|symbol| symbol.segment == Some(Segment::Code(index)))
        {
            symbol.offset = symbol.offset.min(size);
            symbol.size =
                if symbol.name == name { size } else { symbol.size }.min(size - symbol.offset);
        }
        self.edits[index].code = Some(code);
    }

    fn code(&self, index: usize) -> &[u8] {
        self.edits[index].code.as_deref().unwrap_or(self.program.code[index].bytes)
    }

    fn metadata(&self, index: usize) -> Result<Option<Kernel<'a>>> {
        match (&self.edits[index].metadata, &self.program.code[index].metadata) {
            (Some(kernel), _) => Ok(Some(kernel.clone())),
            (None, Metadata::None) => Ok(None),
            (None, _) => self.program.declared_kernel(index).map(Some),
        }
    }
}
