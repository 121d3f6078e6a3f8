//! Every binary agrees with its name, its source and its twin in the other format.

use std::path::Path;

use gpu_binfmt::{
    Access, ArgKind, BufferKind, Family, Format, ImplicitBuffer, Kernel, KernelFlags, Program,
    Target,
};

use crate::corpus;

/// The parts of `SOURCE.DEVICE.FORMAT`.
fn name_parts(path: &Path) -> Vec<&str> {
    path.file_name().unwrap().to_str().unwrap().split('.').collect()
}

/// The kernels of a binary's source, each with the text of its parameters.
fn declared_kernels(path: &Path) -> Vec<(String, Vec<String>)> {
    let stem = name_parts(path)[0].trim_end_matches("-debug");
    let source =
        std::fs::read_to_string(path.parent().unwrap().with_file_name(format!("src/{stem}.cl")))
            .unwrap();
    let signatures = source
        .split("kernel void ")
        .skip(1)
        .map(|rest| rest.split_once(')').unwrap().0.split_once('(').unwrap());
    signatures
        .map(|(name, parameters)| (name.into(), parameters.split(", ").map(String::from).collect()))
        .collect()
}

fn check_parameter(kernel: &Kernel<'_>, index: usize, text: &str) {
    let (arg, has) = (&kernel.args[index], |word| text.split(' ').any(|token| token == word));
    let info = arg.info.as_ref().unwrap();
    let (rest, name) = text.rsplit_once([' ', '*']).unwrap();
    let base_type = rest.split_whitespace().next_back().unwrap();
    assert_eq!(
        (&*info.name, &*info.type_name),
        (name, &*format!("{base_type}{}", if text.contains('*') { "*" } else { "" }))
    );
    let agrees = match &arg.kind {
        ArgKind::Buffer(buffer) => match buffer.kind {
            BufferKind::Global => {
                has("global") && has("const") == (buffer.access == Access::ReadOnly)
            }
            BufferKind::Constant => has("constant") && buffer.access == Access::ReadOnly,
            BufferKind::Pipe => has("pipe"),
            BufferKind::DeviceQueue => has("queue_t"),
        },
        ArgKind::Image(image) => has(match image.access {
            Access::ReadOnly => "read_only",
            Access::WriteOnly => "write_only",
            Access::ReadWrite => "read_write",
        }),
        ArgKind::Local(_) => has("local"),
        ArgKind::Sampler(_) => has("sampler_t"),
        ArgKind::Value(value) => rest == base_type && value.size.is_some(),
        ArgKind::Unused => false,
    };
    assert!(agrees, "`{text}` is {:?}", arg.kind);
}

#[test]
fn kernels_and_arguments_are_those_of_the_source() {
    for (path, file) in corpus() {
        println!("{}", path.display());
        let declared = declared_kernels(&path);
        for program in gpu_binfmt::programs(&file).unwrap() {
            assert_eq!(program.kernel_count(), declared.len());
            for (name, parameters) in &declared {
                let kernel = crate::kernel(&program, name);
                assert_eq!(kernel.args.len(), parameters.len());
                parameters
                    .iter()
                    .enumerate()
                    .for_each(|(index, text)| check_parameter(&kernel, index, text));
            }
        }
    }
}

#[test]
fn attributes_and_memory_are_those_of_the_source() {
    for (path, file) in corpus() {
        println!("{}", path.display());
        let programs = gpu_binfmt::programs(&file).unwrap();
        let family = programs[0].target.family();
        for kernel in programs.iter().flat_map(Program::kernels).map(Result::unwrap) {
            assert_eq!(kernel.flags.contains(KernelFlags::PRINTF), kernel.name == "report");
            match &*kernel.name {
                "reduce" => {
                    assert_eq!(
                        (kernel.required_work_group_size, kernel.required_sub_group_size),
                        (Some([64, 1, 1]), Some(16))
                    );
                    assert_eq!(
                        (kernel.simd_size, kernel.slm_size, kernel.barrier_count),
                        (16, 64 * 4, 1)
                    );
                }
                // For Xe2 and later, the compiler optimises the table away.
                "private_table" if family < Some(Family::Xe2) => assert!(
                    kernel.private_size + kernel.scratch_size.iter().sum::<u32>()
                        >= 600 * 4 * kernel.simd_size
                ),
                "spill" => assert_eq!(
                    (kernel.simd_size, kernel.spill_size > 0),
                    (32, kernel.scratch_size[0] > 0)
                ),
                "resample" => assert_eq!(kernel.inline_samplers.len(), 1),
                "axpy" => assert_eq!(
                    (kernel.slm_size, kernel.barrier_count, kernel.scratch_size),
                    (0, 0, [0, 0])
                ),
                _ => {}
            }
        }
    }
}

#[test]
fn format_and_target_are_those_of_the_name_and_nothing_is_unknown() {
    for (path, file) in corpus() {
        println!("{}", path.display());
        for program in gpu_binfmt::programs(&file).unwrap() {
            program.validate().unwrap();
            assert_eq!(program.unknown, []);
            program.kernels().for_each(|kernel| assert_eq!(kernel.unwrap().unknown, []));
            if let [_, device, format] = name_parts(&path)[..] {
                assert_eq!(program.format.to_string(), format);
                assert_eq!(program.pointer_size, if device.ends_with("-32") { 4 } else { 8 });
                assert!(
                    program.target.runs_on(&Target::named(device.trim_end_matches("-32")).unwrap()),
                    "{}",
                    program.target
                );
                assert!(!program.target.runs_on(&Target::named("bdw").unwrap()));
            }
        }
    }
}

/// The compiler lays out the payload differently where only one format passes segments in it.
fn has_comparable_layout(kernel: &Kernel<'_>) -> bool {
    kernel
        .payload
        .buffer(ImplicitBuffer::Globals)
        .or(kernel.payload.buffer(ImplicitBuffer::Constants))
        .is_none()
}

fn compare_twins(old: &Kernel<'_>, new: &Kernel<'_>) {
    assert!(old.args.iter().map(|arg| &arg.info).eq(new.args.iter().map(|arg| &arg.info)));
    assert_eq!(
        (old.simd_size, old.grf_count, old.slm_size),
        (new.simd_size, new.grf_count, new.slm_size)
    );
    assert_eq!(old.inline_samplers, new.inline_samplers);
    if !has_comparable_layout(old) {
        return;
    }
    assert_eq!((old.scratch_size, old.private_size), (new.scratch_size, new.private_size));
    assert_eq!(
        (old.payload.local_ids, old.payload.inline_size),
        (new.payload.local_ids, new.payload.inline_size)
    );
    assert_eq!(old.payload.values, new.payload.values);
    let same_code = old.code == new.code;
    for (old, new) in old.args.iter().zip(&new.args) {
        let bytes = |arg: &gpu_binfmt::Arg<'_>| {
            arg.slots()
                .into_iter()
                .flat_map(|slot| slot.range())
                .collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(bytes(old), bytes(new), "{:?}", old.info);
        // Patchtokens give a buffer a surface even if the code never uses it, which renumbers the others.
        assert!(!same_code || new.surface().is_none() || new.surface() == old.surface());
    }
}

#[test]
fn the_two_formats_of_one_source_agree() {
    let files = corpus();
    let mut pairs = 0;
    for (path, file) in files.iter().filter(|(path, _)| path.extension().unwrap() == "patchtokens")
    {
        let Some((_, twin)) = files.iter().find(|other| other.0 == path.with_extension("zebin"))
        else {
            continue;
        };
        println!("{}", path.display());
        let (old, new) = (Program::parse(file).unwrap(), Program::parse(twin).unwrap());
        assert_eq!(
            (old.format, new.format, old.kernel_count()),
            (Format::Patchtokens, Format::Zebin, new.kernel_count())
        );
        old.kernel_names()
            .for_each(|name| compare_twins(&crate::kernel(&old, name), &crate::kernel(&new, name)));
        pairs += 1;
    }
    assert!(pairs >= 5);
}
