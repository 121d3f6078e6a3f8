//! Sub-group and work-group functions. Only integers are reduced, since floats would depend on the order.

use super::Generator;
use crate::types::Type;

const SCANS: [&str; 3] = ["reduce", "scan_inclusive", "scan_exclusive"];

impl Generator<'_> {
    /// Stores a result, and sometimes also keeps it for later statements.
    fn keep(&mut self, ty: Type, call: &str) -> String {
        let variable = self.target(|other| other == ty).map(|(target, _)| format!("{target} = "));
        format!("{}[i] = {}{call};\n", self.output(ty), variable.unwrap_or_default())
    }

    fn scan(&mut self, prefix: &str, operations: &[&str], ty: Type) -> String {
        format!("{prefix}_{}_{}({})", self.pick(&SCANS), self.pick(operations), self.value(ty))
    }

    pub(super) fn sub_group_function(&mut self) -> Option<String> {
        let size = self.sub_group_size.filter(|_| self.is_convergent())?;
        let (any, integer) = (self.any_scalar(), self.any_integer());
        let (ty, call) = match self.rng.u8(..10) {
            0 => (
                any,
                format!(
                    "sub_group_broadcast({}, {})",
                    self.value(any),
                    self.uniformly(|g| g.index(size))
                ),
            ),
            1 | 2 => {
                let function = self.pick(&["sub_group_shuffle", "sub_group_shuffle_xor"]);
                (any, format!("{function}({}, {})", self.value(any), self.index(size)))
            }
            3 => (
                Type::INT,
                format!("!!sub_group_{}({})", self.pick(&["any", "all"]), self.predicate()),
            ),
            4 => (Type::UINT, format!("sub_group_ballot({}).x", self.predicate())),
            5 => {
                let operation = self.pick(&["add", "min", "max", "and", "or", "xor"]);
                let (value, cluster) = (self.value(integer), 1 << self.rng.u32(..=size.ilog2()));
                (integer, format!("sub_group_clustered_reduce_{operation}({value}, {cluster})"))
            }
            _ => (integer, self.scan("sub_group", &["add", "min", "max"], integer)),
        };
        Some(self.keep(ty, &call))
    }

    /// A function of those items that take a branch. The barriers settle which items those are.
    pub(super) fn partial_sub_group_function(&mut self) -> Option<String> {
        if !self.is_convergent() {
            return None;
        }
        let (any, integer) = (self.any_scalar(), self.any_integer());
        let (ty, call) = match self.rng.u8(..4) {
            0 => (any, format!("sub_group_broadcast_first({})", self.value(any))),
            _ => {
                let operations = ["add", "min", "max", "and", "or", "xor"];
                (integer, self.scan("sub_group_non_uniform", &operations, integer))
            }
        };
        let barrier = "sub_group_barrier(CLK_LOCAL_MEM_FENCE);\n";
        Some(format!("{barrier}if ({}) {}{barrier}", self.condition(), self.keep(ty, &call)))
    }

    pub(super) fn work_group_function(&mut self) -> Option<String> {
        if !self.is_convergent() {
            return None;
        }
        let any = self.scalar_where(|ty| ty.bits >= 32 || ty.is_float())?;
        let integer = self.scalar_where(|ty| ty.bits >= 32 && !ty.is_float())?;
        let (ty, call) = match self.rng.u8(..5) {
            0 => {
                let item = self.uniformly(|g| g.index(g.group_size));
                (any, format!("work_group_broadcast({}, (size_t){item})", self.value(any)))
            }
            1 => (
                Type::INT,
                format!("!!work_group_{}({})", self.pick(&["any", "all"]), self.predicate()),
            ),
            _ => (integer, self.scan("work_group", &["add", "min", "max"], integer)),
        };
        Some(self.keep(ty, &call))
    }

    /// An `int` for a vote. Some hold for most items, so that a whole group can agree.
    fn predicate(&mut self) -> String {
        match self.rng.u8(..3) {
            0 => self.value(Type::INT),
            1 => format!("{} == 0", self.value(Type::INT)),
            _ => format!("!({})", self.condition()),
        }
    }
}
