//! What `inspect` says of a file. The field names are those of its JSON.

use gpu_binfmt::{Access, ArgKind, BufferKind, LineTable, Result, Slot, Surface, SymbolKind};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct File {
    pub container: Option<String>,
    pub programs: Vec<Program>,
}

#[derive(Serialize)]
pub(super) struct Program {
    pub format: String,
    pub version: Option<String>,
    pub member: Option<String>,
    pub target: String,
    pub device: Option<&'static str>,
    pub family: Option<String>,
    pub ip_version: Option<String>,
    pub pointer_size: u8,
    pub build_options: Option<String>,
    pub spirv_size: usize,
    pub has_source_lines: bool,
    pub constants_size: u64,
    pub globals_size: u64,
    pub relocation_count: usize,
    pub kernels: Vec<Kernel>,
    pub symbols: Vec<Symbol>,
    pub printf_strings: Vec<String>,
    pub unknown: Vec<Unknown>,
    /// Damage that does not keep the rest from being read.
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Kernel {
    pub name: String,
    pub simd_size: u32,
    pub grf_count: u32,
    pub slm_size: u32,
    pub isa_size: usize,
    pub unpadded_isa_size: usize,
    pub scratch_size: [u32; 2],
    pub private_size: u32,
    pub spill_size: u32,
    pub barrier_count: u32,
    pub payload_size: u32,
    pub binding_table_size: u32,
    pub required_work_group_size: Option<[u32; 3]>,
    pub attributes: String,
    pub flags: Vec<String>,
    pub args: Vec<Arg>,
    pub inline_samplers: Vec<InlineSampler>,
    pub unknown: Vec<Unknown>,
}

#[derive(Serialize)]
pub(super) struct Arg {
    pub index: usize,
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    pub kind: &'static str,
    pub access: Option<&'static str>,
    pub size: Option<u32>,
    pub payload: Vec<Place>,
    pub binding_table_index: Option<u8>,
    pub sampler_index: Option<u8>,
}

#[derive(Serialize)]
pub(super) struct Place {
    pub offset: u32,
    pub size: u32,
}

#[derive(Serialize)]
pub(super) struct InlineSampler {
    pub index: u8,
    pub address_mode: &'static str,
    pub filter: &'static str,
    pub normalized: bool,
}

#[derive(Serialize)]
pub(super) struct Symbol {
    pub name: String,
    pub kind: &'static str,
    pub section: Option<String>,
    pub offset: u64,
    pub size: u64,
}

#[derive(Serialize)]
pub(super) struct Unknown {
    pub name: String,
    pub offset: usize,
}

fn unknown(items: &[gpu_binfmt::Unknown<'_>]) -> Vec<Unknown> {
    items.iter().map(|item| Unknown { name: item.name.clone(), offset: item.offset }).collect()
}

impl Program {
    pub(super) fn new(program: &gpu_binfmt::Program<'_>, kernel_indices: &[usize]) -> Result<Self> {
        let kernels = kernel_indices
            .iter()
            .map(|&index| program.kernel(index))
            .collect::<Result<Vec<_>>>()?;
        let lines = LineTable::new(program);
        let warnings = [program.validate().err(), lines.as_ref().err().cloned()];
        let target = &program.target;
        let unpadded = kernel_indices.iter().map(|&index| program.code()[index].unpadded_size);
        Ok(Self {
            format: program.format.to_string(),
            version: program.version.as_deref().map(Into::into),
            member: program.member.map(Into::into),
            target: target.to_string(),
            device: target.name(),
            family: target.family().map(|family| family.to_string()),
            ip_version: target.ip_version().map(|version| version.to_string()),
            pointer_size: program.pointer_size,
            build_options: program.build_options.as_deref().map(|options| options.trim().into()),
            spirv_size: program.spirv.map_or(0, <[u8]>::len),
            has_source_lines: lines.is_ok_and(|lines| !lines.is_empty()),
            constants_size: program.constants.size(),
            globals_size: program.globals.size(),
            relocation_count: program.relocations().len(),
            kernels: kernels
                .iter()
                .zip(unpadded)
                .map(|(kernel, size)| Kernel::new(kernel, size))
                .collect(),
            symbols: program
                .symbols()
                .iter()
                .filter(|symbol| symbol.exported)
                .map(|symbol| Symbol::new(program, symbol))
                .collect(),
            printf_strings: printf_strings(program, &kernels),
            unknown: unknown(&program.unknown),
            warnings: warnings.iter().flatten().map(ToString::to_string).collect(),
        })
    }
}

fn printf_strings(
    program: &gpu_binfmt::Program<'_>,
    kernels: &[gpu_binfmt::Kernel<'_>],
) -> Vec<String> {
    let addressed = program.strings.split(|&byte| byte == 0).filter(|text| !text.is_empty());
    let indexed = kernels.iter().flat_map(|kernel| &kernel.printf_strings).map(|string| &*string.1);
    let mut seen = std::collections::HashSet::new();
    addressed
        .chain(indexed)
        .filter(|&text| seen.insert(text))
        .map(|text| String::from_utf8_lossy(text).into())
        .collect()
}

impl Kernel {
    fn new(kernel: &gpu_binfmt::Kernel<'_>, unpadded_isa_size: usize) -> Self {
        let sampler = |sampler: &gpu_binfmt::InlineSampler| InlineSampler {
            index: sampler.index,
            address_mode: sampler.address_mode.name(),
            filter: if sampler.linear { "linear" } else { "nearest" },
            normalized: sampler.normalized,
        };
        Self {
            name: kernel.name.to_string(),
            simd_size: kernel.simd_size,
            grf_count: kernel.grf_count,
            slm_size: kernel.slm_size,
            isa_size: kernel.code.len(),
            unpadded_isa_size,
            scratch_size: kernel.scratch_size,
            private_size: kernel.private_size,
            spill_size: kernel.spill_size,
            barrier_count: kernel.barrier_count,
            payload_size: kernel.payload.cross_thread_size,
            binding_table_size: kernel.binding_table_size,
            required_work_group_size: kernel.required_work_group_size,
            attributes: kernel.attribute_string(),
            flags: kernel.flags.iter_names().map(|(name, _)| name.to_lowercase()).collect(),
            args: kernel.args.iter().enumerate().map(|(index, arg)| Arg::new(index, arg)).collect(),
            inline_samplers: kernel.inline_samplers.iter().map(sampler).collect(),
            unknown: unknown(&kernel.unknown),
        }
    }
}

impl Arg {
    fn new(index: usize, arg: &gpu_binfmt::Arg<'_>) -> Self {
        let (kind, access) = match &arg.kind {
            ArgKind::Unused => ("unused", None),
            ArgKind::Local(_) => ("local", None),
            ArgKind::Value(_) => ("value", None),
            ArgKind::Sampler(_) => ("sampler", None),
            ArgKind::Image(image) => ("image", Some(image.access)),
            ArgKind::Buffer(buffer) => match buffer.kind {
                BufferKind::Global => ("global", Some(buffer.access)),
                BufferKind::Constant => ("constant", Some(buffer.access)),
                BufferKind::Pipe => ("pipe", None),
                BufferKind::DeviceQueue => ("queue", None),
            },
        };
        let info = arg.info.as_ref();
        Self {
            index,
            name: info.map(|info| info.name.to_string()).filter(|name| !name.is_empty()),
            type_name: info.map(|info| info.type_name.to_string()),
            kind,
            access: access.map(|access| match access {
                Access::ReadOnly => "read_only",
                Access::WriteOnly => "write_only",
                Access::ReadWrite => "read_write",
            }),
            size: info.and_then(|info| info.type_size),
            payload: arg
                .slots()
                .into_iter()
                .map(|Slot { offset, size }| Place { offset, size })
                .collect(),
            binding_table_index: if let Some(Surface::Table(entry)) = arg.surface() {
                Some(entry)
            } else {
                None
            },
            sampler_index: if let ArgKind::Sampler(sampler) = &arg.kind {
                sampler.index
            } else {
                None
            },
        }
    }
}

impl Symbol {
    fn new(program: &gpu_binfmt::Program<'_>, symbol: &gpu_binfmt::Symbol<'_>) -> Self {
        let kind = match symbol.kind {
            _ if symbol.segment.is_none() => "undefined",
            SymbolKind::Function => "function",
            SymbolKind::Variable => "variable",
            _ => "label",
        };
        let section = symbol.segment.map(|segment| program.segment_name(segment));
        Self { name: symbol.name.into(), kind, section, offset: symbol.offset, size: symbol.size }
    }
}
