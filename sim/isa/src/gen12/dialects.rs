//! What the fields' values mean in each family.

use super::compact::Compaction;
use super::operations::{self, Operation};
use super::tables;
use crate::{MathFunction, Pipe, Register, SharedFunction};

/// All that differs between the families that share this layout.
pub(crate) struct Dialect {
    pub(super) operation: fn(u32) -> Option<Operation>,
    pub(super) register: fn(u32) -> Option<Register>,
    pub(super) bfloat: bool,
    pub(super) indirect_math: bool,
    pub(super) math_function: fn(u32) -> Option<MathFunction>,
    pub(super) shared_function: fn(u32) -> Option<SharedFunction>,
    /// The pipe for a scoreboard field without its three bits of distance.
    pub(super) pipe: fn(u32) -> Option<Pipe>,
    /// The pipe of a distance beside a token that the instruction takes.
    pub(super) send_pipe: Pipe,
    /// The bits of a three-source destination's offset that count.
    pub(super) ternary_offset_mask: u8,
    pub(super) compaction: Compaction,
}

pub(crate) const GEN12LP: Dialect = Dialect {
    operation: operations::gen12lp,
    register: |code| if code == 0x60 { Some(Register::StackPointer) } else { register(code) },
    bfloat: false,
    indirect_math: false,
    math_function: |code| match code {
        11 => Some(MathFunction::IntDiv),
        12 => Some(MathFunction::IntQuotient),
        13 => Some(MathFunction::IntRemainder),
        _ => math_function(code),
    },
    shared_function: |code| match code {
        7 => Some(SharedFunction::ThreadSpawner),
        8 => Some(SharedFunction::MotionEstimation),
        13 => Some(SharedFunction::CheckAndRefinement),
        _ => shared_function(code),
    },
    pipe: |code| (code == 0).then_some(Pipe::Implied),
    send_pipe: Pipe::Implied,
    ternary_offset_mask: 0x18,
    compaction: tables::GEN12LP,
};

pub(crate) const XE_HPG: Dialect = Dialect {
    operation: operations::xe_hpg,
    register,
    bfloat: true,
    indirect_math: true,
    math_function,
    shared_function: |code| match code {
        1 => Some(SharedFunction::UntypedGlobalLowBandwidth),
        7 => Some(SharedFunction::BindlessThreadDispatcher),
        8 => Some(SharedFunction::RayTracing),
        13 => Some(SharedFunction::TypedGlobal),
        14 => Some(SharedFunction::SharedLocal),
        15 => Some(SharedFunction::UntypedGlobal),
        _ => shared_function(code),
    },
    pipe: |code| match code {
        0 => Some(Pipe::Implied),
        1 => Some(Pipe::All),
        2 => Some(Pipe::Float),
        3 => Some(Pipe::Integer),
        10 => Some(Pipe::Long),
        _ => None,
    },
    send_pipe: Pipe::All,
    ternary_offset_mask: 0x1f,
    compaction: tables::XE_HPG,
};

fn register(code: u32) -> Option<Register> {
    let number = code as u8 & 0xf;
    Some(match code {
        0x00 => Register::Null,
        0x10 => Register::Address,
        0x20..=0x27 => Register::Accumulator(number),
        0x28..=0x2f => Register::MacroAccumulator(number - 8),
        0x30..=0x31 => Register::Flag(number),
        0x40 => Register::ChannelEnable,
        0x50..=0x57 => Register::MessageControl(number),
        0x70..=0x71 => Register::State(number),
        0x80 => Register::Control,
        0x90 => Register::Notification,
        0xa0 => Register::InstructionPointer,
        0xb0 => Register::ThreadDependency,
        0xc0 => Register::Timestamp,
        0xd0..=0xd3 => Register::FlowControl(number),
        0xf0 => Register::Debug,
        _ => return None,
    })
}

fn math_function(code: u32) -> Option<MathFunction> {
    use MathFunction::*;
    match code {
        1..=7 => Some([Inv, Log, Exp, Sqrt, Rsqrt, Sin, Cos][code as usize - 1]),
        14 => Some(InvM),
        15 => Some(RsqrtM),
        _ => None,
    }
}

fn shared_function(code: u32) -> Option<SharedFunction> {
    Some(match code {
        0 => SharedFunction::Null,
        2 => SharedFunction::Sampler,
        3 => SharedFunction::Gateway,
        4 => SharedFunction::DataPort2,
        5 => SharedFunction::RenderCache,
        6 => SharedFunction::Urb,
        9 => SharedFunction::ReadOnlyDataPort,
        10 => SharedFunction::DataPort0,
        11 => SharedFunction::PixelInterpolator,
        12 => SharedFunction::DataPort1,
        _ => return None,
    })
}
