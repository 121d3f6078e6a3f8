//! A program's source, and what that says about how to launch it.
//!
//! The source alone decides the inputs, so a saved file replays exactly.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use regex_lite::Regex;

use crate::numbers;
use crate::types::Type;

/// Work-items in a launch, and elements in each buffer.
pub(crate) const ITEMS: usize = 192;

/// What comes before the programs in each build.
const PRELUDE: &str = "\
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#pragma OPENCL FP_CONTRACT OFF
";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// A buffer that is only read, such as `in2_float4`.
    Input,
    /// A buffer that is compared afterwards, such as `out7_int`.
    Output,
    /// A value, such as `arg0_short`.
    Value,
}

#[derive(PartialEq)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) ty: Type,
}

impl Parameter {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (prefix, ty) = name.split_once('_')?;
        let role = match prefix.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "in" => Role::Input,
            "out" => Role::Output,
            "arg" => Role::Value,
            _ => return None,
        };
        Some(Self { name: name.into(), role, ty: Type::parse(ty)? })
    }

    pub(crate) fn declaration(&self) -> String {
        let Self { name, role, ty } = self;
        match role {
            Role::Input => format!("global const {ty} *{name}"),
            Role::Output => format!("global {ty} *{name}"),
            Role::Value => format!("{ty} {name}"),
        }
    }

    /// What the parameter holds at the launch. Its name is the seed.
    pub(crate) fn contents(&self) -> Vec<u8> {
        let seed =
            self.name.bytes().fold(0, |seed, byte| Rng::with_seed(seed).u64(..) ^ u64::from(byte));
        let mut rng = Rng::with_seed(seed);
        let elements = if self.role == Role::Value { 1 } else { ITEMS };
        (0..elements * self.ty.lanes.next_power_of_two())
            .flat_map(|_| {
                let bytes = numbers::random(&mut rng, self.ty).to_le_bytes();
                bytes.into_iter().take(self.ty.lane_size())
            })
            .collect()
    }
}

/// A program with one kernel, `k`. Its other global names start with `k_`.
pub(crate) struct Kernel {
    pub(crate) source: String,
    pub(crate) options: String,
    pub(crate) group_size: usize,
    pub(crate) sub_group_size: Option<usize>,
    pub(crate) parameters: Vec<Parameter>,
}

impl Kernel {
    pub(crate) fn parse(source: &str) -> Result<Self> {
        let between = |start, end| Some(source.split_once(start)?.1.split_once(end)?.0.trim());
        let group_size = between("// group:", '\n').context("no `// group:` line")?.parse()?;
        ensure!(ITEMS.checked_rem(group_size) == Some(0), "the group must divide {ITEMS}");
        let list = between("kernel void k(", ')').context("no `kernel void k(`")?;
        let parameter = |declaration| {
            let parameter = words(declaration).last().and_then(Parameter::parse);
            parameter.with_context(|| format!("`{declaration}` is not named like `in0_int`"))
        };
        Ok(Self {
            source: source.into(),
            options: between("// options:", '\n').unwrap_or_default().into(),
            group_size,
            sub_group_size: between("intel_reqd_sub_group_size(", ')')
                .map(str::parse)
                .transpose()?,
            parameters: list.split_terminator(',').map(parameter).collect::<Result<_>>()?,
        })
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.role == Role::Output)
    }
}

/// One source for several programs. The kernels become `k0`, `k1` and so on.
pub(crate) fn join(kernels: &[Kernel]) -> String {
    static GLOBAL_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bk(_|\b)").unwrap());
    let renamed = kernels.iter().enumerate().map(|(index, kernel)| {
        GLOBAL_NAME.replace_all(&kernel.source, format!("k{index}$1")).into_owned()
    });
    PRELUDE.to_owned() + &renamed.collect::<String>()
}

/// The identifiers and numbers of some source.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Built programs.
pub(crate) trait Executor {
    /// Launches one, and returns its output buffers end to end.
    fn run(&self, index: usize, kernel: &Kernel) -> Result<Vec<u8>>;
}
