//! A program in a device's memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gpu_binfmt::printf::Strings;
use gpu_binfmt::{Format, KernelFlags, OwnedProgram, Segment, SymbolKind, ZebinWriter};
use gpu_compiler::Variant;
use gpu_compiler::contract::{BLOCK_PREFIX, has_lost_pipe, is_hidden, restore_parameters};
use gpu_mem::{Allocation, GpuAddress, Heap};
use parking_lot::Mutex;

use super::build::BuildError;
use crate::device_queue::Parenthood;
use crate::dispatch::{Direction, OwnMemory};
use crate::tool::Instrumented;
use crate::{Device, Error, Result, printf};

/// An interface descriptor holds a kernel's address without its low six bits.
const CODE_ALIGNMENT: usize = 64;

/// Relocated code, and the data that it refers to.
struct Image {
    binary: Arc<OwnedProgram>,
    code: Allocation,
    /// Where in `code` each code segment starts.
    offsets: Vec<usize>,
    constants: Option<OwnMemory>,
    globals: Option<OwnMemory>,
    strings: Option<OwnMemory>,
    /// The image whose variables these are, and whose functions and constants they may point to.
    original: Option<Arc<Image>>,
    /// The zebin with these addresses, once a tool has asked for it.
    for_debuggers: OnceLock<Option<Vec<u8>>>,
}

impl Image {
    fn load(
        device: &'static Device,
        binary: Arc<OwnedProgram>,
        original: Option<Arc<Image>>,
    ) -> Result<Self, BuildError> {
        let program = binary.program();
        let mut code_size = 0;
        let place = |code: &gpu_binfmt::Code| {
            let start = code_size;
            code_size += code.bytes.len().next_multiple_of(CODE_ALIGNMENT);
            start
        };
        let offsets = program.code().iter().map(place).collect();
        let data = |size: u64, heap| {
            (size > 0).then(|| OwnMemory::new(device, size as usize, heap)).transpose()
        };
        // The host can be given addresses only in the shared heap. But those differ from run to run,
        // and so would the relocated code, which tools recognise by its bytes.
        let heap = if exports_variables(program) { Heap::Shared } else { Heap::Data };
        let globals = match &original {
            Some(original)
                if original.binary.program().globals.size() != program.globals.size() =>
            {
                return Err(BuildError::Message(
                    "error: the compiler laid out the program's variables in two ways".into(),
                ));
            }
            Some(original) => original.globals.clone(),
            None => data(program.globals.size(), heap)?,
        };
        let image = Self {
            code: device
                .memory()
                .allocate(code_size.max(CODE_ALIGNMENT), Heap::Code)
                .map_err(Error::from)?,
            offsets,
            constants: data(program.constants.size(), heap)?,
            globals,
            strings: data(program.strings.len() as u64, Heap::Data)?,
            original,
            binary: binary.clone(),
            for_debuggers: OnceLock::new(),
        };
        image.upload()?;
        Ok(image)
    }

    fn upload(&self) -> Result<(), BuildError> {
        let program = self.binary.program();
        let relocated = |segment| program.relocate(segment, &|segment| self.address(segment));
        for (index, (code, &offset)) in program.code().iter().zip(&self.offsets).enumerate() {
            match program.relocations_in(Segment::Code(index)) {
                [] => self.code.write(offset, code.bytes),
                _ => self.code.write(offset, &relocated(Segment::Code(index))?),
            }
        }
        let own_globals = self.original.is_none().then_some(Segment::Globals);
        for segment in [Segment::Constants, Segment::Strings].into_iter().chain(own_globals) {
            if let Some(memory) = self.memory(segment) {
                let allocation = memory.allocation();
                allocation.fill(0);
                allocation.write(0, &relocated(segment)?);
                memory.copy(Direction::Upload, 0..allocation.size())?;
            }
        }
        Ok(())
    }

    fn memory(&self, segment: Segment) -> Option<&OwnMemory> {
        match segment {
            Segment::Constants => self.constants.as_ref(),
            Segment::Globals => self.globals.as_ref(),
            Segment::Strings => self.strings.as_ref(),
            _ => None,
        }
    }

    fn data(&self, segment: Segment) -> Option<&Allocation> {
        Some(self.memory(segment)?.allocation())
    }

    /// A segment's address as code uses it. Calls count from the base of the instruction heap.
    fn address(&self, segment: Segment) -> Option<u64> {
        match segment {
            Segment::Code(index) => {
                Some(u64::from(self.code.address().get() as u32) + *self.offsets.get(index)? as u64)
            }
            data => Some(self.data(data)?.address().canonical()),
        }
    }

    fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        let data = [Segment::Constants, Segment::Strings]
            .into_iter()
            .filter_map(|segment| self.data(segment));
        data.chain([&self.code])
    }
}

fn exports_variables(program: &gpu_binfmt::Program) -> bool {
    let flags = ["take-global-address", "library-compilation"];
    program
        .build_options
        .as_ref()
        .is_none_or(|options| flags.iter().any(|flag| options.contains(flag)))
}

/// A program that is loaded on one device.
pub(crate) struct Executable {
    image: Arc<Image>,
    variant: Variant,
    uniform_work_groups: bool,
    /// A kernel's description is decoded when it is first asked for.
    kernels: Mutex<HashMap<usize, Arc<KernelCode>>>,
    blocks: OnceLock<Result<Arc<[Arc<KernelCode>]>>>,
}

impl Executable {
    /// With an `original`, this is another compilation of that program, and shares its variables.
    pub(super) fn load(
        device: &'static Device,
        binary: Arc<OwnedProgram>,
        variant: Variant,
        uniform_work_groups: bool,
        original: Option<&Self>,
    ) -> Result<Self, BuildError> {
        let image = Image::load(device, binary, original.map(|original| original.image.clone()))?;
        Ok(Self {
            image: Arc::new(image),
            variant,
            uniform_work_groups,
            kernels: Mutex::default(),
            blocks: OnceLock::new(),
        })
    }

    pub(super) fn program(&self) -> &gpu_binfmt::Program<'_> {
        self.image.binary.program()
    }

    /// The kernels that the application may launch.
    pub(super) fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.program().kernel_names().filter(|name| !is_hidden(name))
    }

    pub(crate) fn kernel_code(&self, name: &str) -> Result<Arc<KernelCode>> {
        let index = self.program().find_kernel(name).filter(|_| !is_hidden(name));
        let index = index.ok_or(Error::InvalidKernelName)?;
        let mut kernels = self.kernels.lock();
        if let Some(known) = kernels.get(&index) {
            return Ok(known.clone());
        }
        let mut code = self.describe(index, name)?;
        if let Some(parent) = &mut code.parenthood {
            parent.blocks = self.blocks.get_or_init(|| self.describe_blocks()).clone()?;
        }
        Ok(kernels.entry(index).or_insert(Arc::new(code)).clone())
    }

    fn describe_blocks(&self) -> Result<Arc<[Arc<KernelCode>]>> {
        let names = (0..).map(|number| format!("{BLOCK_PREFIX}{number}"));
        let blocks =
            names.map_while(|name| Some(self.describe(self.program().find_kernel(&name)?, &name)));
        blocks.map(|code| code.map(Arc::new)).collect()
    }

    fn describe(&self, index: usize, name: &str) -> Result<KernelCode> {
        let refuse = |reason: &dyn std::fmt::Display| {
            tracing::warn!("the kernel `{name}` cannot run: {reason}");
            Error::InvalidProgramExecutable
        };
        let mut info = self.program().kernel(index).map_err(|error| refuse(&error))?;
        if has_lost_pipe(&info) {
            return Err(refuse(&"its compiler has dropped pipes, and its binary has no SPIR-V"));
        }
        let frame = restore_parameters(&mut info).map_err(|reason| refuse(&reason))?;
        let unsupported = info.flags
            & (KernelFlags::INVALID | KernelFlags::UNKNOWN_PAYLOAD | KernelFlags::DEVICE_ENQUEUE);
        if !unsupported.is_empty() {
            return Err(refuse(&format_args!("{unsupported:?} {}", info.attribute_string())));
        }
        let entry =
            GpuAddress::new(self.image.code.address().get() + self.image.offsets[index] as u64);
        let uniform_work_groups = self.uniform_work_groups;
        Ok(KernelCode {
            parenthood: frame.map(|frame| Parenthood { frame, blocks: Arc::default() }),
            info: info.into_owned(),
            entry,
            image: self.image.clone(),
            substitute: None,
            instrumented: OnceLock::new(),
            variant: self.variant,
            uniform_work_groups,
        })
    }

    /// The addresses of an exported variable or constant, and the memory that holds it.
    pub(super) fn variable(&self, name: &str) -> Option<(Range<u64>, &Arc<Allocation>)> {
        let symbol = self.program().exported(name).filter(|_| exports_variables(self.program()))?;
        let allocation = match symbol.segment? {
            Segment::Globals => self.image.globals.as_ref()?.allocation(),
            Segment::Constants => self.image.constants.as_ref()?.allocation(),
            _ => return None,
        };
        let start = allocation.address().canonical() + symbol.offset;
        Some((start..start + symbol.size, allocation))
    }

    /// The value of a pointer to an exported function.
    pub(super) fn function(&self, name: &str) -> Option<u64> {
        let symbol =
            self.program().exported(name).filter(|symbol| symbol.kind == SymbolKind::Function)?;
        self.program().address_of(symbol, &|segment| self.image.address(segment))
    }
}

/// One kernel's machine code on one device. It keeps all of its program's memory alive.
pub(crate) struct KernelCode {
    info: gpu_binfmt::Kernel<'static>,
    parenthood: Option<Parenthood>,
    entry: GpuAddress,
    image: Arc<Image>,
    /// A tool's code, which `entry` points into.
    substitute: Option<Allocation>,
    pub(crate) instrumented: OnceLock<Result<Instrumented>>,
    variant: Variant,
    uniform_work_groups: bool,
}

impl KernelCode {
    pub(crate) fn info(&self) -> &gpu_binfmt::Kernel<'static> {
        &self.info
    }

    /// Is there if it uses device-side enqueue.
    #[inline]
    pub(crate) fn parenthood(&self) -> Option<&Parenthood> {
        self.parenthood.as_ref()
    }

    pub(crate) fn entry(&self) -> GpuAddress {
        self.entry
    }

    /// All that must be resident while the kernel runs.
    pub(crate) fn allocations(&self) -> impl Iterator<Item = &Allocation> {
        let images = [&self.image].into_iter().chain(&self.image.original);
        images.flat_map(|image| image.allocations()).chain(self.globals()).chain(&self.substitute)
    }

    pub(crate) fn globals(&self) -> Option<&Allocation> {
        self.image.data(Segment::Globals)
    }

    pub(crate) fn constants(&self) -> Option<&Allocation> {
        self.image.data(Segment::Constants)
    }

    pub(crate) fn variant(&self) -> Variant {
        self.variant
    }

    pub(crate) fn allows_non_uniform_groups(&self) -> bool {
        !self.uniform_work_groups
    }

    /// The text of a printf buffer that this kernel has filled.
    pub(crate) fn format_printf(&self, buffer: &[u8], limit: usize) -> Vec<u8> {
        if !self.info.printf_strings.is_empty() {
            return printf::to_text(buffer, limit, Strings::Indexed(&self.info.printf_strings));
        }
        let program = self.image.binary.program();
        let segments =
            [(Segment::Strings, program.strings), (Segment::Constants, program.constants.bytes)];
        let loaded: Vec<_> = segments
            .into_iter()
            .filter_map(|(segment, bytes)| Some((self.image.address(segment)?, bytes)))
            .collect();
        printf::to_text(buffer, limit, Strings::Addressed(&loaded))
    }
}

/// What tools need.
impl KernelCode {
    pub(crate) fn machine_code(&self) -> Result<Vec<u8>> {
        let program = self.image.binary.program();
        let index = program.find_kernel(&self.info.name).ok_or(Error::InvalidKernelName)?;
        let code = program.relocate(Segment::Code(index), &|segment| self.image.address(segment));
        code.map_err(|_| Error::InvalidProgramExecutable)
    }

    /// The file and line of the instruction at a GPU address, in a program that was built with `-g`.
    pub(crate) fn source_line(&self, address: u64) -> Option<String> {
        let offset = address.checked_sub(self.image.code.address().get())?;
        let index = self.image.offsets.iter().rposition(|&start| start as u64 <= offset)?;
        let lines = gpu_binfmt::LineTable::new(self.image.binary.program()).ok()?;
        let place = lines.find(index, offset - self.image.offsets[index] as u64)?;
        let file = std::path::Path::new(place.file).file_name()?;
        Some(format!("{}:{}", file.display(), place.line))
    }

    pub(crate) fn debug_data(&self) -> Option<&[u8]> {
        let (image, program) = (&self.image, self.image.binary.program());
        if program.format != Format::Zebin {
            return self.info.debug_elf.as_deref();
        }
        let address = |segment| match segment {
            Segment::Code(index) => {
                Some((image.code.address() + image.offsets[index] as u64).canonical())
            }
            data => image.address(data),
        };
        let write = || ZebinWriter::from(program.clone()).write_loaded(&address).ok();
        image.for_debuggers.get_or_init(write).as_deref()
    }

    /// This kernel with the code of `info`, in which threads start at `start`.
    pub(crate) fn substitute(
        &self,
        info: gpu_binfmt::Kernel<'static>,
        start: usize,
        device: &Device,
    ) -> Result<Self> {
        let padding = start.next_multiple_of(CODE_ALIGNMENT) - start;
        let size = (padding + info.code.len()).next_multiple_of(CODE_ALIGNMENT);
        let code = device.memory().allocate(size, Heap::Code)?;
        code.write(padding, &info.code);
        Ok(Self {
            info,
            parenthood: self.parenthood.clone(),
            entry: code.address() + (padding + start) as u64,
            image: self.image.clone(),
            substitute: Some(code),
            instrumented: OnceLock::new(),
            variant: self.variant,
            uniform_work_groups: self.uniform_work_groups,
        })
    }
}
