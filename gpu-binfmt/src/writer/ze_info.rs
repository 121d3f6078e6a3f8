//! The text of `.ze_info`, in the plain block style that Intel's own reader is limited to.

use std::fmt::{Display, Write};

use super::ZebinWriter;
use crate::encoded::{Metadata, Text};
use crate::error::{Error, Result};
use crate::model::arg::{Access, ArgKind, BufferArg, BufferKind, ImageArg, SamplerArg};
use crate::model::kernel::{Kernel, KernelFlags};
use crate::model::payload::{ImplicitBuffer, ImplicitValue, Pointer, Slot, Surface};
use crate::zebin::kernel::FLAGS;
use crate::zebin::payload::{ACCESS, SCALARS, VECTORS};

/// A mapping under construction, as lines with no indentation of their own.
#[derive(Default)]
struct Map(String);

impl Map {
    fn set(mut self, key: &str, value: impl Display) -> Self {
        let _ = writeln!(self.0, "{key}: {value}");
        self
    }

    fn set_some(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |map, value| map.set(key, value))
    }

    fn set_nonzero(self, key: &str, value: u32) -> Self {
        self.set_some(key, (value != 0).then_some(value))
    }

    fn flag(self, key: &str, value: bool) -> Self {
        self.set_some(key, value.then_some(true))
    }

    fn nest(mut self, key: &str, Map(inner): Map) -> Self {
        if !inner.is_empty() {
            let _ = writeln!(self.0, "{key}:");
            inner.split_inclusive('\n').for_each(|line| self.0.extend(["  ", line]));
        }
        self
    }

    fn list(self, key: &str, items: impl IntoIterator<Item = Map>) -> Self {
        self.nest(key, Map(items.into_iter().map(Map::into_item).collect()))
    }

    fn into_item(self) -> String {
        let prefixes = ["- "].into_iter().chain(std::iter::repeat("  "));
        prefixes.zip(self.0.split_inclusive('\n')).flat_map(<[&str; 2]>::from).collect()
    }
}

/// Source text without the indentation of its first line.
fn copy(source: Text<'_>) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let outer = indent(source.text);
    source
        .text
        .split_terminator('\n')
        .flat_map(|line| [&line[indent(line).min(outer)..], "\n"])
        .collect()
}

fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_printable = |c: char| c == ' ' || c.is_ascii_graphic();
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else if text.chars().all(is_printable) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        let escape =
            |c: char| if is_plain(c) { c.into() } else { format!("\\U{:08x}", u32::from(c)) };
        format!("\"{}\"", text.chars().map(escape).collect::<String>())
    }
}

fn triple(values: [impl Display; 3]) -> String {
    let [x, y, z] = values;
    format!("[ {x}, {y}, {z} ]")
}

pub(super) fn write(writer: &ZebinWriter<'_>) -> Result<String> {
    let program = &writer.program;
    let (mut kernels, mut declarations) = (String::new(), String::new());
    for (index, code) in program.code.iter().enumerate() {
        if let (None, Metadata::Zebin(source)) = (&writer.edits[index].metadata, &code.metadata) {
            kernels += &copy(source.entry);
            declarations.extend(source.declarations.map(copy));
        } else if let Some(kernel) = writer.metadata(index)? {
            let refuse = |reason| {
                Error::Unsupported(format!(
                    "zebin cannot express kernel `{}`: {reason}",
                    kernel.name
                ))
            };
            kernels += &entry(&kernel).map_err(refuse)?.into_item();
            declarations += &declared_args(&kernel).into_item();
        }
    }
    let functions = program.functions.iter().map(|function| {
        let (simd_size, grf_count, barrier_count) =
            (function.simd_size, function.grf_count, function.barrier_count);
        let environment = execution_env(&Kernel {
            simd_size,
            grf_count,
            barrier_count,
            flags: function.flags,
            ..Kernel::default()
        });
        Map::default().set("name", quote(&function.name)).nest("execution_env", environment)
    });
    let host_names = program.host_names.iter().map(|names| {
        Map::default().set("device_name", quote(&names.0)).set("host_name", quote(&names.1))
    });
    let mut document = Map("---\n".into())
        .set_some("version", program.version.as_deref().map(quote))
        .nest("kernels", Map(kernels))
        .list("functions", functions)
        .list("global_host_access_table", host_names);
    document.0.extend(program.zebin.unknown_keys.iter().copied().map(copy));
    Ok(document.nest("kernels_misc_info", Map(declarations)).0 + "...\n")
}

/// Why a kernel cannot be written.
type Refusal<T> = std::result::Result<T, String>;

fn entry(kernel: &Kernel<'_>) -> Refusal<Map> {
    if !kernel.printf_strings.is_empty()
        && kernel
            .payload
            .buffers
            .iter()
            .any(|buffer| matches!(buffer.0, ImplicitBuffer::Printf | ImplicitBuffer::ImplicitArgs))
    {
        return Err("its code names printf strings by index".into());
    }
    if kernel.flags.contains(KernelFlags::UNKNOWN_PAYLOAD) {
        return Err("part of its payload is unknown".into());
    }
    let mut payload = implicit_values(kernel)?;
    payload.extend(implicit_buffers(kernel)?);
    for (index, arg) in kernel.args.iter().enumerate() {
        payload.extend(argument(&arg.kind).into_iter().map(|item| item.set("arg_index", index)));
    }
    for sampler in &kernel.inline_samplers {
        let item = |slot| {
            placed("inline_sampler", Some(slot))
                .set("addrmode", "bindless")
                .set("addrspace", "sampler")
                .set("sampler_index", sampler.index)
        };
        payload.extend(sampler.bindless.map(item));
    }
    let ids = kernel.payload.local_ids;
    let ids_slot = Slot { offset: 0, size: u32::from(ids.channels).saturating_mul(ids.stride) };
    let ids = (ids.channels != 0).then(|| {
        placed(if ids.stride == 2 { "packed_local_ids" } else { "local_id" }, Some(ids_slot))
    });
    let bindings = kernel.args.iter().enumerate().filter_map(|(index, arg)| {
        Some(Map::default().set("bti_value", table_entry(arg.surface())?).set("arg_index", index))
    });
    let samplers = kernel.inline_samplers.iter().map(|sampler| {
        let map = Map::default()
            .set("sampler_index", sampler.index)
            .set("addrmode", sampler.address_mode.name());
        map.set("filtermode", if sampler.linear { "linear" } else { "nearest" })
            .flag("normalized", sampler.normalized)
    });
    let debug_surface = kernel
        .payload
        .buffer(ImplicitBuffer::SystemThread)
        .and_then(|pointer| table_entry(pointer.surface));
    Ok(Map::default()
        .set("name", quote(&kernel.name))
        .nest("user_attributes", attributes(kernel))
        .nest("execution_env", execution_env(kernel))
        .list("payload_arguments", payload)
        .list("per_thread_payload_arguments", ids)
        .list("binding_table_indices", bindings)
        .list("per_thread_memory_buffers", memory(kernel))
        .list("inline_samplers", samplers)
        .nest("debug_env", Map::default().set_some("sip_surface_bti", debug_surface)))
}

fn attributes(kernel: &Kernel<'_>) -> Map {
    kernel.attributes.iter().fold(Map::default(), |map, (name, argument)| {
        let numbers = <[&str; 3]>::try_from(argument.split(',').collect::<Vec<_>>()).ok();
        let numbers =
            numbers.filter(|numbers| numbers.iter().all(|number| number.parse::<u32>().is_ok()));
        map.set(&quote(name), numbers.map_or_else(|| quote(argument), triple))
    })
}

fn execution_env(kernel: &Kernel<'_>) -> Map {
    let map = Map::default()
        .set("simd_size", kernel.simd_size)
        .set("grf_count", kernel.grf_count)
        .set_nonzero("eu_thread_count", kernel.eu_thread_count)
        .set_nonzero("slm_size", kernel.slm_size)
        .set_nonzero("slm_alloc_mode", (kernel.local_args_offset != 0).into())
        .set_nonzero("barrier_count", kernel.barrier_count)
        .set_nonzero("private_size", kernel.private_size.saturating_add(kernel.scratch_size[1]))
        .set_nonzero("spill_size", kernel.spill_size)
        .set_nonzero("indirect_stateless_count", kernel.indirect_access_count)
        .set_nonzero("inline_data_payload_size", kernel.payload.inline_size)
        .set_nonzero("offset_to_skip_per_thread_data_load", kernel.skip_per_thread_load_offset)
        .set_nonzero("offset_to_skip_set_ffid_gp", kernel.skip_set_ffid_offset)
        .set_some("required_sub_group_size", kernel.required_sub_group_size)
        .set_some("required_work_group_size", kernel.required_work_group_size.map(triple))
        .set_some("work_group_walk_order_dimensions", kernel.walk_order.map(triple))
        .set_some("thread_scheduling_mode", kernel.scheduling.map(|mode| mode.name()))
        .flag("has_no_stateless_write", !kernel.flags.contains(KernelFlags::STATELESS_WRITES));
    let map =
        FLAGS.iter().fold(map, |map, &(key, flag)| map.flag(key, kernel.flags.contains(flag)));
    let kept = kernel.unknown.iter().filter_map(|item| {
        Some((item.name.strip_prefix("execution_env.")?, str::from_utf8(&item.data).ok()?))
    });
    kept.fold(map, |map, (key, value)| map.set(&quote(key), quote(value)))
}

fn memory(kernel: &Kernel<'_>) -> Vec<Map> {
    let buffer = |kind, usage, size| {
        (size != 0).then(|| Map::default().set("type", kind).set("usage", usage).set("size", size))
    };
    let [first, second] = kernel.scratch_size;
    let scratch =
        buffer("scratch", if second == 0 { "single_space" } else { "spill_fill_space" }, first);
    let private_scratch = buffer("scratch", "private_space", second).map(|map| map.set("slot", 1));
    [scratch, private_scratch, buffer("global", "private_space", kernel.private_size)]
        .into_iter()
        .flatten()
        .collect()
}

fn placed(kind: &str, slot: Option<Slot>) -> Map {
    let Slot { offset, size } = slot.unwrap_or_default();
    Map::default().set("arg_type", kind).set("offset", offset).set("size", size)
}

fn table_entry(surface: Option<Surface>) -> Option<u8> {
    if let Some(Surface::Table(entry)) = surface { Some(entry) } else { None }
}

/// Zebin places the components of a vector together, from x on.
fn implicit_values(kernel: &Kernel<'_>) -> Refusal<Vec<Map>> {
    let mut values = kernel.payload.values.iter().copied().peekable();
    let mut items = Vec::new();
    while let Some((value, mut slot)) = values.next() {
        if let Some((name, component)) =
            VECTORS.iter().find(|vector| vector.1(0) == value && slot.size == 4)
        {
            let next = |size: u32| {
                (
                    component((size / 4) as u8),
                    Slot { offset: slot.offset.saturating_add(size), size: 4 },
                )
            };
            while slot.size < 12 && values.next_if_eq(&next(slot.size)).is_some() {
                slot.size += 4;
            }
            items.push(placed(name, Some(slot)));
        } else {
            let refusal =
                |value: ImplicitValue| format!("it wants {value:?} at offset {}", slot.offset);
            items.push(placed(
                SCALARS.iter().find(|scalar| scalar.1 == value).ok_or_else(|| refusal(value))?.0,
                Some(slot),
            ));
        }
    }
    Ok(items)
}

fn implicit_buffers(kernel: &Kernel<'_>) -> Refusal<Vec<Map>> {
    let mut items = Vec::new();
    for (buffer, pointer) in &kernel.payload.buffers {
        match buffer {
            ImplicitBuffer::SystemThread => continue,
            ImplicitBuffer::EventPool | ImplicitBuffer::DefaultQueue => {
                return Err(format!("it wants the {}", buffer.name()));
            }
            _ => {}
        }
        let entry = table_entry(pointer.surface);
        if pointer.address.is_some() || entry.is_some() {
            items.push(placed(buffer.name(), pointer.address).set_some("bti_value", entry));
        }
        items.extend(
            pointer
                .surface
                .and_then(Surface::slot)
                .map(|slot| placed(buffer.name(), Some(slot)).set("addrmode", "bindless")),
        );
    }
    Ok(items)
}

fn argument(kind: &ArgKind) -> Vec<Map> {
    match kind {
        ArgKind::Unused => Vec::new(),
        ArgKind::Buffer(buffer) => buffer_items(buffer),
        ArgKind::Image(image) => image_items(image),
        ArgKind::Sampler(sampler) => sampler_items(sampler),
        ArgKind::Local(local) => {
            let item = |slot| {
                by_pointer(Some(slot), "slm", "local", Access::ReadWrite)
                    .set("slm_alignment", local.alignment)
            };
            local.slot.map(item).into_iter().collect()
        }
        ArgKind::Value(value) => {
            let item = |piece: &crate::Piece| {
                placed("arg_byvalue", Some(piece.slot))
                    .set("source_offset", piece.source_offset)
                    .flag("is_ptr", piece.is_pointer)
            };
            value.pieces.iter().map(item).collect()
        }
    }
}

fn by_pointer(slot: Option<Slot>, mode: &str, space: &str, access: Access) -> Map {
    let access = ACCESS.iter().find(|known| known.1 == access).map(|known| known.0);
    placed("arg_bypointer", slot)
        .set("addrmode", mode)
        .set("addrspace", space)
        .set_some("access_type", access)
}

fn by_state(bindless: Option<Slot>, space: &str, access: Access) -> Map {
    by_pointer(bindless, if bindless.is_some() { "bindless" } else { "stateful" }, space, access)
}

fn buffer_items(buffer: &BufferArg) -> Vec<Map> {
    let Pointer { address, stateless, surface, buffer_offset, buffer_size } = buffer.pointer;
    let space = if buffer.kind == BufferKind::Constant { "constant" } else { "global" };
    let through_address = address
        .filter(|_| stateless)
        .map(|slot| by_pointer(Some(slot), "stateless", space, buffer.access));
    let needs_state_item = surface.is_some() || through_address.is_none();
    let through_state =
        needs_state_item.then(|| by_state(surface.and_then(Surface::slot), space, buffer.access));
    let pointers = through_state
        .into_iter()
        .chain(through_address)
        .map(|item| item.flag("is_pipe", buffer.kind == BufferKind::Pipe));
    let others = [
        ("buffer_address", address.filter(|_| !stateless)),
        ("buffer_offset", buffer_offset),
        ("buffer_size", buffer_size),
    ];
    pointers
        .chain(
            others
                .into_iter()
                .filter(|other| other.1.is_some())
                .map(|(kind, slot)| placed(kind, slot)),
        )
        .collect()
}

fn image_items(image: &ImageArg) -> Vec<Map> {
    let state = by_state(image.surface.and_then(Surface::slot), "image", image.access)
        .set_some("image_type", image.image_type.map(|kind| kind.name()))
        .flag("image_transformable", image.transformable);
    [state]
        .into_iter()
        .chain(image.fields.iter().map(|&(field, slot)| placed(field.name(), Some(slot))))
        .collect()
}

fn sampler_items(sampler: &SamplerArg) -> Vec<Map> {
    let state = by_state(sampler.bindless, "sampler", Access::ReadWrite)
        .set_some("sampler_index", sampler.index)
        .set_some("sampler_type", sampler.sampler_type.map(|kind| kind.name()));
    [state]
        .into_iter()
        .chain(sampler.fields.iter().map(|&(field, slot)| placed(field.name(), Some(slot))))
        .collect()
}

fn declared_args(kernel: &Kernel<'_>) -> Map {
    let items = kernel.args.iter().enumerate().filter_map(|(index, arg)| {
        let info = arg.info.as_ref()?;
        let type_name = info.type_size.map_or_else(
            || info.type_name.to_string(),
            |size| format!("{};{size}", info.type_name),
        );
        let map = Map::default()
            .set("index", index)
            .set_some("name", Some(&*info.name).filter(|name| !name.is_empty()).map(quote));
        let map = map
            .set("address_qualifier", quote(&info.address_qualifier))
            .set("access_qualifier", quote(&info.access_qualifier));
        Some(
            map.set("type_name", quote(&type_name))
                .set("type_qualifiers", quote(&info.type_qualifiers)),
        )
    });
    Map::default().set("name", quote(&kernel.name)).list("args_info", items)
}
