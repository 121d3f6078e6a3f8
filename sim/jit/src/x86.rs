//! The little that is written in assembly, because a call costs LLVM too much.
//!
//! A call may change every vector register. With one beside each message, the register allocator
//! takes time that grows with the square of a kernel's size, and spills on the fast paths too.

/// Calls the function in `rax` and leaves its result there. It keeps all other registers.
pub(crate) const TRAMPOLINE: &str = "keeping_registers";

/// Whether LLVM's processor of this name has AVX-512's mask registers.
pub(crate) fn has_masks(cpu: &str) -> bool {
    cpu.ends_with("v4")
}

/// The assembly of [`TRAMPOLINE`], in a section that the linker puts after the routine.
pub(crate) fn trampoline(has_masks: bool) -> String {
    const GENERAL: [&str; 8] = ["rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"];
    let (name, vectors, masks) = if has_masks { ("zmm", 32, 8) } else { ("ymm", 16, 0) };
    let general = GENERAL.map(|register| ("movq", register.to_string()));
    let vectors = (0..vectors).map(|n| ("vmovups", format!("{name}{n}")));
    let saved: Vec<_> = general
        .into_iter()
        .chain(vectors)
        .chain((0..masks).map(|n| ("kmovq", format!("k{n}"))))
        .collect();
    let places = || saved.iter().zip((0..).step_by(64));

    let mut lines = vec![
        ".pushsection .text.trampoline,\\22ax\\22".into(),
        format!(
            "{TRAMPOLINE}: pushq %rbp; movq %rsp, %rbp; subq ${}, %rsp; andq $-64, %rsp",
            64 * saved.len()
        ),
    ];
    lines.extend(
        places().map(|((copy, register), offset)| format!("{copy} %{register}, {offset}(%rsp)")),
    );
    lines.push("vzeroupper; callq *%rax".into());
    lines.extend(
        places().map(|((copy, register), offset)| format!("{copy} {offset}(%rsp), %{register}")),
    );
    lines.push("leave; retq; .popsection".into());
    lines.iter().map(|line| format!("module asm \"{line}\"\n")).collect()
}

/// Inline assembly that loads eight dwords lane by lane, which many processors with only AVX2 do
/// faster than they gather. It takes a base, the address of eight offsets, and that again as
/// memory, which tells LLVM that it loads. It gives the halves of the result and a scratch value.
pub(crate) fn gather() -> String {
    let lane = |lane: usize| {
        let (half, index) = (lane / 4, lane % 4);
        let insert = match index {
            0 => format!("vmovd ($3,${{2:q}}), ${half}"),
            _ => format!("vpinsrd $${index}, ($3,${{2:q}}), ${half}, ${half}"),
        };
        format!("movl {}($4), $2; {insert};", 4 * lane)
    };
    format!("asm \"{}\", \"=&x,=&x,=&r,r,r,*m\"", (0..8).map(lane).collect::<String>())
}
