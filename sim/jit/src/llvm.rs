//! Writes one function in LLVM's assembly language.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Display, Write};

use crate::x86;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Element {
    Int(u8),
    Half,
    Float,
    Double,
    Pointer,
}

pub(crate) const BOOL: Element = Element::Int(1);
pub(crate) const I32: Element = Element::Int(32);
pub(crate) const I64: Element = Element::Int(64);

impl Element {
    pub(crate) fn of_size(bytes: usize) -> Element {
        Element::Int(8 * bytes as u8)
    }

    pub(crate) fn bits(self) -> usize {
        match self {
            Element::Int(bits) => bits.into(),
            Element::Half => 16,
            Element::Float => 32,
            Element::Double | Element::Pointer => 64,
        }
    }

    pub(crate) fn times(self, lanes: usize) -> Type {
        Type { element: self, lanes }
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Half => f.write_str("half"),
            Element::Float => f.write_str("float"),
            Element::Double => f.write_str("double"),
            Element::Pointer => f.write_str("ptr"),
        }
    }
}

/// A vector, or with one lane a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Type {
    pub(crate) element: Element,
    pub(crate) lanes: usize,
}

impl Type {
    pub(crate) fn constant(self, bits: u64) -> Val {
        Val { ty: self, name: Name::Constant(bits & (u64::MAX >> (64 - self.element.bits()))) }
    }

    pub(crate) fn poison(self) -> Val {
        Val { ty: self, name: Name::Poison }
    }

    /// As it appears in the name of an overloaded intrinsic.
    fn suffix(self) -> String {
        let lanes = if self.lanes == 1 { String::new() } else { format!("v{}", self.lanes) };
        match self.element {
            Element::Int(bits) => format!("{lanes}i{bits}"),
            Element::Pointer => format!("{lanes}p0"),
            float => format!("{lanes}f{}", float.bits()),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => self.element.fmt(f),
            lanes => write!(f, "<{lanes} x {}>", self.element),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Name {
    Register(u32),
    /// An integer in every lane.
    Constant(u64),
    Poison,
}

/// A typed operand. It prints with its type, or with `{:#}` without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Val {
    pub(crate) ty: Type,
    name: Name,
}

impl Val {
    pub(crate) fn known(self) -> Option<u64> {
        if let Name::Constant(bits) = self.name { Some(bits) } else { None }
    }

    /// A constant of the same type.
    pub(crate) fn like(self, bits: u64) -> Val {
        self.ty.constant(bits)
    }
}

pub(crate) fn word(bits: u32) -> Val {
    I32.times(1).constant(bits.into())
}

impl Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        match self.name {
            Name::Register(number) => write!(f, "%v{number}"),
            Name::Constant(0) => f.write_str("zeroinitializer"),
            Name::Constant(bits) if self.ty.lanes == 1 => write!(f, "{bits}"),
            Name::Constant(bits) => write!(f, "splat ({} {bits})", self.ty.element),
            Name::Poison => f.write_str("poison"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(usize);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%b{}", self.0)
    }
}

/// How often a branch is taken.
#[derive(Clone, Copy)]
pub(crate) enum Odds {
    Unknown,
    Mostly,
    AlmostAlways,
    Seldom,
}

#[derive(Default)]
struct BasicBlock {
    phis: Vec<(Val, Vec<(Val, Label)>)>,
    text: String,
}

/// Finished functions.
#[derive(Default)]
pub(crate) struct Module {
    definitions: String,
    declarations: BTreeSet<String>,
}

impl Module {
    pub(crate) fn text(self, has_masks: bool) -> String {
        let mut text = x86::trampoline(has_masks) + &self.definitions;
        text.extend(self.declarations);
        text + r#"
attributes #0 = { nounwind noredzone "no-builtins" "min-legal-vector-width"="512" "prefer-vector-width"="512" }
!0 = !{!"branch_weights", i32 4, i32 1}
!1 = !{!"branch_weights", i32 4000, i32 1}
!2 = !{!"branch_weights", i32 1, i32 50}
"#
    }
}

/// One function under construction.
pub(crate) struct Writer {
    /// Whether the processor has mask registers.
    pub(crate) has_masks: bool,
    blocks: Vec<BasicBlock>,
    current: Label,
    registers: u32,
    declarations: BTreeSet<String>,
    /// Room for one vector on the stack.
    scratch: Val,
    /// The scalar that a vector repeats.
    scalars: HashMap<Val, Val>,
    /// The integer whose bits a vector of Bools was made from.
    bit_sets: HashMap<Val, Val>,
    /// The current block's pure instructions, so that equal values are the same operand.
    computed: HashMap<String, Val>,
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Writer {
    pub(crate) fn new(has_masks: bool) -> Writer {
        let mut w = Writer {
            has_masks,
            blocks: vec![BasicBlock::default()],
            current: Label(0),
            registers: 0,
            declarations: BTreeSet::new(),
            scratch: word(0),
            scalars: HashMap::new(),
            bit_sets: HashMap::new(),
            computed: HashMap::new(),
        };
        w.scratch = w.value(Element::Pointer.times(1), "alloca <8 x i32>");
        w
    }

    /// Adds the function to `module`.
    pub(crate) fn finish(self, signature: &str, module: &mut Module) {
        module.declarations.extend(self.declarations);
        let text = &mut module.definitions;
        *text += &format!("define {signature} #0 {{\n");
        for (index, block) in self.blocks.iter().enumerate() {
            *text += &format!("b{index}:\n");
            for (phi, sources) in &block.phis {
                let sources =
                    list(sources.iter().map(|(value, from)| format!("[{value:#}, {from}]")));
                *text += &format!("{phi:#} = phi {} {sources}\n", phi.ty);
            }
            *text += &block.text;
        }
        *text += "}\n";
    }

    pub(crate) fn fresh(&mut self, ty: Type) -> Val {
        self.registers += 1;
        Val { ty, name: Name::Register(self.registers) }
    }

    pub(crate) fn statement(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.blocks[self.current.0].text, "{text}");
    }

    pub(crate) fn value(&mut self, ty: Type, text: impl Display) -> Val {
        let result = self.fresh(ty);
        self.statement(format_args!("{result:#} = {text}"));
        result
    }

    /// A value that depends on its operands alone.
    pub(crate) fn pure(&mut self, ty: Type, text: impl Display) -> Val {
        let text = text.to_string();
        self.computed.get(&text).copied().unwrap_or_else(|| {
            let value = self.value(ty, &text);
            self.computed.insert(text, value);
            value
        })
    }

    pub(crate) fn label(&mut self) -> Label {
        self.blocks.push(BasicBlock::default());
        Label(self.blocks.len() - 1)
    }

    pub(crate) fn move_to(&mut self, label: Label) {
        self.current = label;
        self.computed.clear();
    }

    pub(crate) fn phi(&mut self, block: Label, ty: Type) -> Val {
        let phi = self.fresh(ty);
        self.blocks[block.0].phis.push((phi, Vec::new()));
        phi
    }

    /// Ends the block, with a value for each of the target's phis.
    pub(crate) fn jump(&mut self, target: Label, values: &[Val]) {
        for ((_, sources), value) in self.blocks[target.0].phis.iter_mut().zip(values) {
            sources.push((*value, self.current));
        }
        self.statement(format_args!("br label {target}"));
    }

    /// Goes on in a new block where the condition holds, and gives the block for where it does not.
    pub(crate) fn branch(&mut self, condition: Val, odds: Odds) -> Label {
        let (taken, otherwise) = (self.label(), self.label());
        let weights = ["", ", !prof !0", ", !prof !1", ", !prof !2"][odds as usize];
        self.statement(format_args!("br {condition}, label {taken}, label {otherwise}{weights}"));
        self.move_to(taken);
        otherwise
    }

    /// Calls `llvm.NAME`, overloaded on these types. A result of no type is void.
    pub(crate) fn call(
        &mut self,
        name: &str,
        overloads: &[Type],
        result: Option<Type>,
        arguments: &[Val],
    ) -> Val {
        let name =
            overloads.iter().fold(format!("@llvm.{name}"), |name, ty| name + "." + &ty.suffix());
        let returned = result.map_or("void".into(), |ty| ty.to_string());
        self.declarations.insert(format!(
            "declare {returned} {name}({})\n",
            list(arguments.iter().map(|a| a.ty))
        ));
        let call = format!("call {returned} {name}({})", list(arguments));
        match result {
            Some(ty) => self.value(ty, call),
            None => {
                self.statement(call);
                BOOL.times(1).poison()
            }
        }
    }

    /// An intrinsic whose result has the type of its first argument.
    pub(crate) fn intrinsic(&mut self, name: &str, arguments: &[Val]) -> Val {
        self.call(name, &[arguments[0].ty], Some(arguments[0].ty), arguments)
    }

    pub(crate) fn binary(&mut self, op: &str, a: Val, b: Val) -> Val {
        match (op, a.known(), b.known()) {
            ("add" | "sub" | "shl" | "lshr" | "or", _, Some(0)) => a,
            ("or", Some(0), _) => b,
            ("xor", _, Some(0)) => a,
            ("xor", ..) if a == b => a.like(0),
            ("xor", Some(x), Some(y)) => a.like(x ^ y),
            ("and", Some(x), Some(y)) => a.like(x & y),
            ("lshr", Some(x), Some(y)) => a.like(x >> y),
            _ => self.pure(a.ty, format_args!("{op} {a}, {b:#}")),
        }
    }

    /// Whether all bits of a vector of `i32` are zero.
    pub(crate) fn is_zero(&mut self, vector: Val) -> Val {
        let lanes = vector.ty.lanes;
        if self.has_masks && lanes > 1 {
            let set = self.compare("icmp ne", vector, vector.like(0));
            let bits = self.pack(set);
            return self.is_zero(bits);
        }
        if lanes > 8 {
            let [low, high] =
                [0, lanes / 2].map(|first| self.pick(vector, (first..first + lanes / 2).map(Some)));
            let either = self.binary("or", low, high);
            return self.is_zero(either);
        }
        if lanes == 1 {
            return self.compare("icmp eq", vector, word(0));
        }
        // LLVM does not find this instruction for a reduction.
        let whole = self.shuffle(vector, vector.like(0), (0..8).map(|lane| Some(lane.min(lanes))));
        let whole = self.reinterpret(whole, I64);
        let zero = self.call("x86.avx.ptestz.256", &[], Some(I32.times(1)), &[whole, whole]);
        self.compare("icmp ne", zero, word(0))
    }

    /// Transposes the 4 by 4 matrices that each half of four vectors of 8 makes.
    pub(crate) fn transpose(&mut self, [a, b, c, d]: [Val; 4]) -> [Val; 4] {
        let mut mix = |x, y, pattern: [usize; 4]| {
            self.shuffle(x, y, (0..8).map(|lane| Some(pattern[lane % 4] + lane / 4 * 4)))
        };
        let [ab, cd] =
            [(a, b), (c, d)].map(|(x, y)| [mix(x, y, [0, 8, 1, 9]), mix(x, y, [2, 10, 3, 11])]);
        [0, 1, 2, 3]
            .map(|row| mix(ab[row / 2], cd[row / 2], [0, 1, 8, 9].map(|index| index + row % 2 * 2)))
    }

    pub(crate) fn compare(&mut self, test: &str, a: Val, b: Val) -> Val {
        self.pure(BOOL.times(a.ty.lanes), format_args!("{test} {a}, {b:#}"))
    }

    pub(crate) fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        let no = self.reinterpret(no, yes.ty.element);
        match (condition.known(), self.scalar_of(condition).unwrap_or(condition)) {
            (Some(0), _) => no,
            (Some(_), _) => yes,
            (None, condition) => self.pure(yes.ty, format_args!("select {condition}, {yes}, {no}")),
        }
    }

    pub(crate) fn convert(&mut self, op: &str, value: Val, element: Element) -> Val {
        let ty = element.times(value.ty.lanes);
        self.pure(ty, format_args!("{op} {value} to {ty}"))
    }

    /// The same bits as elements of another type.
    pub(crate) fn reinterpret(&mut self, value: Val, element: Element) -> Val {
        let ty = element.times(value.ty.element.bits() * value.ty.lanes / element.bits());
        if ty == value.ty { value } else { self.pure(ty, format_args!("bitcast {value} to {ty}")) }
    }

    pub(crate) fn integer(&mut self, value: Val) -> Val {
        self.reinterpret(value, Element::Int(value.ty.element.bits() as u8))
    }

    /// Extends or truncates the bits of each lane.
    pub(crate) fn resize(&mut self, value: Val, element: Element, signed: bool) -> Val {
        let op = match (value.ty.element.bits().cmp(&element.bits()), value.known()) {
            (std::cmp::Ordering::Equal, _) => return value,
            (_, Some(bits)) if !signed => return element.times(value.ty.lanes).constant(bits),
            (std::cmp::Ordering::Greater, _) => "trunc",
            _ if signed => "sext",
            _ => "zext",
        };
        let value = self.integer(value);
        self.convert(op, value, element)
    }

    pub(crate) fn table(&mut self, lanes: impl IntoIterator<Item = u32>) -> Val {
        let lanes: Vec<Val> = lanes.into_iter().map(word).collect();
        let ty = I32.times(lanes.len());
        self.pure(ty, format_args!("bitcast {ty} <{}> to {ty}", list(lanes)))
    }

    pub(crate) fn scalar_of(&self, value: Val) -> Option<Val> {
        match value.known() {
            _ if value.ty.lanes == 1 => Some(value),
            Some(bits) => Some(value.ty.element.times(1).constant(bits)),
            None => self.scalars.get(&value).copied(),
        }
    }

    /// Gives a scalar this many lanes.
    pub(crate) fn splat(&mut self, scalar: Val, lanes: usize) -> Val {
        let ty = scalar.ty.element.times(lanes);
        match scalar.known() {
            _ if scalar.ty.lanes == lanes => scalar,
            Some(bits) => ty.constant(bits),
            None => {
                let first =
                    self.pure(ty, format_args!("insertelement {}, {scalar}, i32 0", ty.poison()));
                let all = self.shuffle(first, first, vec![Some(0); lanes]);
                self.scalars.insert(all, scalar);
                all
            }
        }
    }

    /// Lanes of `a` followed by `b`. Those with no index are poison.
    pub(crate) fn shuffle(
        &mut self,
        a: Val,
        b: Val,
        indices: impl IntoIterator<Item = Option<usize>>,
    ) -> Val {
        let index =
            |index: Option<usize>| index.map_or(I32.times(1).poison(), |index| word(index as u32));
        let indices: Vec<Val> = indices.into_iter().map(index).collect();
        let (ty, mask) = (a.ty.element.times(indices.len()), I32.times(indices.len()));
        self.pure(ty, format_args!("shufflevector {a}, {b}, {mask} <{}>", list(indices)))
    }

    /// Lanes of a vector or a scalar. Those with no index are undefined.
    pub(crate) fn pick(
        &mut self,
        value: Val,
        indices: impl IntoIterator<Item = Option<usize>>,
    ) -> Val {
        let indices: Vec<_> = indices.into_iter().collect();
        let unchanged =
            indices.iter().enumerate().all(|(lane, index)| index.is_none_or(|index| index == lane));
        match (self.scalar_of(value), &indices[..]) {
            _ if unchanged && indices.len() == value.ty.lanes => value,
            (Some(scalar), _) => self.splat(scalar, indices.len()),
            (None, [index]) => self.pure(
                value.ty.element.times(1),
                format_args!("extractelement {value}, i32 {}", index.unwrap_or(0)),
            ),
            (None, _) => self.shuffle(value, value.ty.poison(), indices),
        }
    }

    /// Joins vectors of one type, of which there are a power of two.
    pub(crate) fn concatenate(&mut self, parts: &[Val]) -> Val {
        if let [only] = parts {
            return *only;
        }
        let (first, second) = parts.split_at(parts.len() / 2);
        let (first, second) = (self.concatenate(first), self.concatenate(second));
        self.shuffle(first, second, (0..2 * first.ty.lanes).map(Some))
    }

    /// Whether a vector of Bools is cheaper to have as bits.
    pub(crate) fn has_bits(&self, lanes: Val) -> bool {
        self.bit_sets.contains_key(&lanes)
    }

    /// An `i32` with a bit for each lane.
    pub(crate) fn pack(&mut self, lanes: Val) -> Val {
        let count = lanes.ty.lanes as u8;
        match (self.bit_sets.get(&lanes), self.scalar_of(lanes)) {
            (Some(&bits), _) => self.binary("and", bits, word(sim_ir::lane_bits(count))),
            (None, Some(all)) => self.select(all, word(sim_ir::lane_bits(count)), word(0)),
            // Taking the signs of each half is much cheaper than packing them together first.
            (None, None) if count > 8 && count.is_power_of_two() && !self.has_masks => {
                let half = lanes.ty.lanes / 2;
                let [low, high] = [0, half].map(|first| {
                    let part = self.pick(lanes, (first..first + half).map(Some));
                    self.pack(part)
                });
                let high = self.binary("shl", high, word(half as u32));
                self.binary("or", low, high)
            }
            (None, None) => {
                let bits = self.reinterpret(lanes, Element::Int(count));
                self.resize(bits, I32, false)
            }
        }
    }

    /// A lane for each low bit of an `i32`.
    pub(crate) fn unpack(&mut self, bits: Val, lanes: usize) -> Val {
        let all = u64::from(sim_ir::lane_bits(lanes as u8));
        let vector = match bits.known().map(|bits| bits & all) {
            Some(known) if known == 0 || known == all => return BOOL.times(lanes).constant(known),
            _ if self.has_masks || lanes == 1 => {
                let narrow = self.resize(bits, Element::Int(lanes as u8), false);
                self.reinterpret(narrow, BOOL)
            }
            // A blend looks at the sign bits, and one shift puts them there.
            _ => {
                let (copies, shifts) =
                    (self.splat(bits, lanes), self.table((0..lanes as u32).map(|lane| 31 - lane)));
                let signs = self.binary("shl", copies, shifts);
                self.compare("icmp slt", signs, signs.like(0))
            }
        };
        self.bit_sets.insert(vector, bits);
        vector
    }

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
        // It is pure until the next store or call, and each of those is followed by a `clear`.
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
