//! Pointers, accesses to memory, and calls out of compiled code.

use super::{BOOL, Element, I32, I64, Type, Val, Writer, list, word};
use crate::x86;

impl Writer {
    /// A pointer, or a vector of them, at unsigned offsets in bytes.
    pub(crate) fn offset(&mut self, base: Val, offset: Val) -> Val {
        // A gather takes signed 32-bit offsets as they are, and all are below 2 GiB.
        let offset = if offset.ty.lanes == 1 { self.resize(offset, I64, false) } else { offset };
        self.pure(
            Element::Pointer.times(offset.ty.lanes),
            format_args!("getelementptr i8, {base}, {offset}"),
        )
    }

    pub(crate) fn field(&mut self, base: Val, offset: usize) -> Val {
        self.offset(base, word(offset as u32))
    }

    pub(crate) fn load(&mut self, ty: Type, pointer: Val) -> Val {
        // The load is pure until the next store or call, and each of those is followed by a `clear`.
        self.pure(ty, format_args!("load {ty}, {pointer}, align 1"))
    }

    pub(crate) fn load_field(&mut self, ty: Type, base: Val, offset: usize) -> Val {
        let pointer = self.field(base, offset);
        self.load(ty, pointer)
    }

    pub(crate) fn store(&mut self, value: Val, pointer: Val) {
        self.statement(format_args!("store {value}, {pointer}, align 1"));
        self.computed.clear();
    }

    pub(crate) fn store_field(&mut self, value: Val, base: Val, offset: usize) {
        let pointer = self.field(base, offset);
        self.store(value, pointer);
    }

    pub(crate) fn prefetch(&mut self, pointer: Val, for_writing: bool) {
        let arguments = [pointer, word(for_writing.into()), word(3), word(1)];
        self.call("prefetch", &[pointer.ty], None, &arguments);
    }

    /// The dwords at `base + offsets`.
    pub(crate) fn gather(&mut self, base: Val, offsets: Val) -> Val {
        let ty = offsets.ty;
        // Left to itself, LLVM often widens the offsets, and then needs two gathers.
        if self.has_masks && ty.lanes == 16 {
            let arguments = [ty.constant(0), base, offsets, BOOL.times(16).constant(1), word(1)];
            return self.call("x86.avx512.mask.gather.dpi.512", &[], Some(ty), &arguments);
        }
        if self.has_masks {
            let (pointers, all) = (self.offset(base, offsets), BOOL.times(ty.lanes).constant(1));
            return self.call(
                "masked.gather",
                &[ty, pointers.ty],
                Some(ty),
                &[pointers, word(1), all, ty.poison()],
            );
        }
        let group = |w: &mut Writer, first: usize| {
            let (scratch, offsets) =
                (w.scratch, w.pick(offsets, (first..first + 8).map(|lane| Some(lane % ty.lanes))));
            w.store(offsets, scratch);
            let (outputs, half) = ("{<4 x i32>, <4 x i32>, i32}", I32.times(4));
            let all = w.value(half, format_args!("call {outputs} {}({base}, {scratch}, ptr elementtype(<8 x i32>) {scratch:#}) nounwind willreturn memory(argmem: read)", x86::gather()));
            [0, 1]
                .map(|index| w.value(half, format_args!("extractvalue {outputs} {all:#}, {index}")))
        };
        let halves: Vec<Val> =
            (0..ty.lanes).step_by(8).flat_map(|first| group(self, first)).collect();
        let all = self.concatenate(&halves);
        self.pick(all, (0..ty.lanes).map(Some))
    }

    /// Calls a function of two pointers and two `i32` that gives a C `bool`, at no cost to the
    /// code around the call.
    pub(crate) fn call_out(&mut self, function: Val, arguments: [Val; 4]) -> Val {
        let constraints = "={ax},0,{di},{si},{dx},{cx},~{memory},~{flags}";
        let (address, trampoline) = (self.convert("ptrtoint", function, I64), x86::TRAMPOLINE);
        let call = format!(
            r#"call i64 asm sideeffect "callq {trampoline}", "{constraints}"({address}, {}) nounwind"#,
            list(arguments)
        );
        let returned = self.value(I64.times(1), call);
        self.resize(returned, BOOL, false)
    }
}
