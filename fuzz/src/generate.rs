//! Valid kernels from arbitrary bytes, in the form that the reader gives them.

use std::borrow::Cow;

use arbitrary::{Result, Unstructured};
use gpu_binfmt::{
    Access, AddressMode, Arg, ArgInfo, ArgKind, BufferArg, BufferKind, ImageArg, ImageField,
    ImageType, ImplicitBuffer, ImplicitValue, InlineSampler, Kernel, KernelFlags, LocalArg,
    LocalIds, Piece, Pointer, SamplerArg, SamplerField, SamplerType, Scheduling, Slot, Surface,
    ValueArg,
};

/// Hands out places in the payload and the tables.
struct Generator<'u, 'a> {
    input: &'u mut Unstructured<'a>,
    payload_size: u32,
    surfaces: u8,
    samplers: u8,
}

/// A kernel for a GPU whose registers have `grf_size` bytes. `number` makes its name unique.
pub fn kernel<'a>(
    input: &mut Unstructured<'a>,
    number: usize,
    grf_size: u32,
) -> Result<Kernel<'a>> {
    let mut kernel = Kernel::default();
    kernel.name = format!("{}.{number}", input.arbitrary::<&str>()?.replace('\0', "")).into();
    kernel.code = input.arbitrary::<&[u8]>()?.into();
    kernel.gtpin_info = input.arbitrary::<Option<&[u8]>>()?.map(Cow::from);
    kernel.attributes = input
        .arbitrary::<Option<&str>>()?
        .map(|hint| ("vec_type_hint".into(), hint.into()))
        .into_iter()
        .collect();
    execution(input, &mut kernel)?;
    let channels = input.int_in_range(0..=3)?;
    if channels != 0 {
        let stride = if kernel.simd_size == 1 { 2 } else { grf_size.max(2 * kernel.simd_size) };
        kernel.payload.local_ids = LocalIds { channels, stride };
    }
    let mut generator = Generator { input, payload_size: 0, surfaces: 0, samplers: 0 };
    for _ in 0..generator.input.int_in_range(0..=12)? {
        kernel.args.push(generator.arg()?);
    }
    generator.implicit(&mut kernel)?;
    kernel.payload.cross_thread_size = generator.payload_size.next_multiple_of(32);
    (kernel.binding_table_size, kernel.sampler_count) =
        (generator.surfaces.into(), generator.samplers.into());
    Ok(kernel)
}

fn execution(input: &mut Unstructured<'_>, kernel: &mut Kernel<'_>) -> Result<()> {
    let derived =
        KernelFlags::IMPLICIT_ARGS_PREFIX | KernelFlags::INVALID | KernelFlags::UNKNOWN_PAYLOAD;
    kernel.flags = KernelFlags::from_bits_truncate(input.arbitrary()?) - derived;
    kernel.simd_size = *input.choose(&[1, 8, 16, 32])?;
    kernel.grf_count = input.int_in_range(0..=gpu_binfmt::limits::REGISTERS)?;
    let mut size = || input.int_in_range(0..=gpu_binfmt::limits::KERNEL_MEMORY);
    (kernel.slm_size, kernel.private_size, kernel.spill_size) = (size()?, size()?, size()?);
    kernel.scratch_size = [size()?, size()?];
    kernel.local_args_offset = *input.choose(&[0, kernel.slm_size])?;
    (kernel.barrier_count, kernel.eu_thread_count, kernel.indirect_access_count) =
        input.arbitrary()?;
    kernel.skip_per_thread_load_offset = input.int_in_range(0..=kernel.code.len() as u32)?;
    kernel.required_work_group_size =
        input.arbitrary::<Option<[u8; 3]>>()?.map(|size| size.map(|n| u32::from(n) + 1));
    kernel.walk_order = *input.choose(&[
        None,
        Some([0, 1, 2]),
        Some([1, 0, 2]),
        Some([2, 1, 0]),
        Some([0, 2, 1]),
    ])?;
    kernel.scheduling = input.arbitrary::<bool>()?.then_some(*input.choose(Scheduling::ALL)?);
    Ok(())
}

impl<'a> Generator<'_, 'a> {
    fn slot(&mut self, size: u32) -> Slot {
        self.payload_size += size;
        Slot { offset: self.payload_size - size, size }
    }

    fn maybe_slot(&mut self, size: u32) -> Result<Option<Slot>> {
        Ok(self.input.arbitrary::<bool>()?.then(|| self.slot(size)))
    }

    fn surface(&mut self) -> Result<Option<Surface>> {
        Ok(match self.input.int_in_range(0..=2)? {
            0 => None,
            1 => Some(Surface::Bindless(self.slot(4))),
            _ => Some(Surface::Table(next(&mut self.surfaces))),
        })
    }

    fn fields<T: Copy>(&mut self, all: &[T]) -> Result<Vec<(T, Slot)>> {
        (0..self.input.int_in_range(0..=3)?)
            .map(|_| Ok((*self.input.choose(all)?, self.slot(4))))
            .collect()
    }

    fn access(&mut self) -> Result<Access> {
        self.input.choose(&[Access::ReadOnly, Access::WriteOnly, Access::ReadWrite]).copied()
    }

    fn arg(&mut self) -> Result<Arg<'a>> {
        let mut info =
            ArgInfo { name: self.input.arbitrary::<&str>()?.into(), ..ArgInfo::default() };
        info.type_name = format!("{}*", self.input.arbitrary::<&str>()?).into();
        info.type_size = Some(self.input.arbitrary::<u16>()?.into());
        let kind = match self.input.int_in_range(0..=4)? {
            0 => ArgKind::Buffer(self.buffer()?),
            1 => ArgKind::Image(self.image()?),
            2 => ArgKind::Sampler(self.sampler()?),
            3 => ArgKind::Value(self.value(info.type_size)?),
            _ => {
                let mut local = LocalArg::default();
                (local.slot, local.alignment) =
                    (Some(self.slot(8)), 1 << self.input.int_in_range(0..=12)?);
                ArgKind::Local(local)
            }
        };
        Ok(Arg::new(kind, Some(info)))
    }

    fn buffer(&mut self) -> Result<BufferArg> {
        let mut buffer = BufferArg::default();
        buffer.kind =
            *self.input.choose(&[BufferKind::Global, BufferKind::Constant, BufferKind::Pipe])?;
        buffer.access =
            if buffer.kind == BufferKind::Constant { Access::ReadOnly } else { self.access()? };
        let pointer = &mut buffer.pointer;
        (pointer.address, pointer.surface) = (self.maybe_slot(8)?, self.surface()?);
        (pointer.buffer_offset, pointer.buffer_size) = (self.maybe_slot(4)?, self.maybe_slot(8)?);
        pointer.stateless = pointer.address.is_some() && self.input.arbitrary()?;
        Ok(buffer)
    }

    fn image(&mut self) -> Result<ImageArg> {
        let mut image = ImageArg::default();
        (image.image_type, image.access) =
            (Some(*self.input.choose(ImageType::ALL)?), self.access()?);
        (image.surface, image.fields) = (self.surface()?, self.fields(ImageField::ALL)?);
        image.transformable = self.input.arbitrary()?;
        Ok(image)
    }

    fn sampler(&mut self) -> Result<SamplerArg> {
        let mut sampler = SamplerArg::default();
        (sampler.sampler_type, sampler.index) =
            (Some(*self.input.choose(SamplerType::ALL)?), Some(next(&mut self.samplers)));
        (sampler.bindless, sampler.fields) = (self.maybe_slot(4)?, self.fields(SamplerField::ALL)?);
        Ok(sampler)
    }

    fn value(&mut self, size: Option<u32>) -> Result<ValueArg> {
        let mut value = ValueArg::default();
        value.size = size;
        for _ in 0..self.input.int_in_range(0..=3)? {
            let (source_offset, size, is_pointer): (u8, u8, bool) = self.input.arbitrary()?;
            value.pieces.push(Piece {
                source_offset: source_offset.into(),
                slot: self.slot(u32::from(size) + 1),
                is_pointer,
            });
        }
        Ok(value)
    }

    fn implicit(&mut self, kernel: &mut Kernel<'_>) -> Result<()> {
        use ImplicitValue::{EnqueuedLocalSize, GlobalOffset, GlobalSize, GroupCount, LocalSize};
        for vector in [GlobalOffset, LocalSize, EnqueuedLocalSize, GlobalSize, GroupCount] {
            let dimensions = 0..self.input.int_in_range(0..=3)?;
            kernel
                .payload
                .values
                .extend(dimensions.map(|dimension| (vector(dimension), self.slot(4))));
        }
        kernel
            .payload
            .values
            .extend(self.maybe_slot(4)?.map(|slot| (ImplicitValue::WorkDimensions, slot)));
        for buffer in [
            ImplicitBuffer::Private,
            ImplicitBuffer::Constants,
            ImplicitBuffer::Globals,
            ImplicitBuffer::Sync,
        ] {
            let mut pointer = Pointer::default();
            (pointer.address, pointer.surface) = (self.maybe_slot(8)?, self.surface()?);
            pointer.stateless = pointer.address.is_some();
            kernel
                .payload
                .buffers
                .extend((pointer != Pointer::default()).then_some((buffer, pointer)));
        }
        for _ in 0..self.input.int_in_range(0..=3)? {
            let (linear, normalized) = self.input.arbitrary()?;
            let (index, address_mode) =
                (next(&mut self.samplers), *self.input.choose(AddressMode::ALL)?);
            kernel.inline_samplers.push(InlineSampler {
                index,
                address_mode,
                linear,
                normalized,
                bindless: self.maybe_slot(4)?,
            });
        }
        Ok(())
    }
}

fn next(counter: &mut u8) -> u8 {
    std::mem::replace(counter, *counter + 1)
}
