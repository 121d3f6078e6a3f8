//! The command streamer's own loads and stores. The CPU polls them, so they are atomic.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use gpu_cmds::common::{AtomicOperation, AtomicSize, Comparison, MiAtomic};
use sim_memory::{Access, AddressSpace, Fault};

use super::registers::Registers;
use super::{require, unsupported};

/// An aligned dword or qword of resident memory.
pub(super) enum Word<'a> {
    Dword(&'a AtomicU32),
    Qword(&'a AtomicU64),
}

impl<'a> Word<'a> {
    pub(super) fn dword(
        memory: &'a AddressSpace,
        address: u64,
        global: bool,
    ) -> Result<Self, Fault> {
        let host = locate(memory, address, 4, global)?;
        // SAFETY: the word is aligned, and mapped for as long as `memory` lives.
        Ok(Self::Dword(unsafe { AtomicU32::from_ptr(host.cast()) }))
    }

    pub(super) fn qword(
        memory: &'a AddressSpace,
        address: u64,
        global: bool,
    ) -> Result<Self, Fault> {
        let host = locate(memory, address, 8, global)?;
        // SAFETY: the word is aligned, and mapped for as long as `memory` lives.
        Ok(Self::Qword(unsafe { AtomicU64::from_ptr(host.cast()) }))
    }

    pub(super) fn load(&self) -> u64 {
        match self {
            Self::Dword(word) => word.load(SeqCst).into(),
            Self::Qword(word) => word.load(SeqCst),
        }
    }

    pub(super) fn store(&self, value: u64) {
        match self {
            Self::Dword(word) => word.store(value as u32, SeqCst),
            Self::Qword(word) => word.store(value, SeqCst),
        }
    }

    fn replace(&self, old: u64, new: u64) -> bool {
        match self {
            Self::Dword(word) => {
                word.compare_exchange(old as u32, new as u32, SeqCst, SeqCst).is_ok()
            }
            Self::Qword(word) => word.compare_exchange(old, new, SeqCst, SeqCst).is_ok(),
        }
    }
}

/// Bindings are whole pages, so an aligned GPU address gives an aligned host address.
fn locate(memory: &AddressSpace, address: u64, size: u64, global: bool) -> Result<*mut u8, Fault> {
    refuse_global(global)?;
    require(address.is_multiple_of(size), "the address is not aligned to the size of the access")?;
    memory.translate(address, size, Access::Write)
}

pub(super) fn refuse_global(global: bool) -> Result<(), Fault> {
    require(!global, "a user's batch may not use the global address space")
}

pub(super) fn compare(comparison: Comparison, memory: u32, value: u32) -> Result<bool, Fault> {
    Ok(match comparison {
        Comparison::GREATER => memory > value,
        Comparison::GREATER_OR_EQUAL => memory >= value,
        Comparison::LESS => memory < value,
        Comparison::LESS_OR_EQUAL => memory <= value,
        Comparison::EQUAL => memory == value,
        Comparison::NOT_EQUAL => memory != value,
        _ => return Err(Fault::Invalid("the comparison".into())),
    })
}

/// Without inline data the operands are in GPR0 and GPR2. The old value returns in GPR4.
pub(super) fn atomic(
    command: &MiAtomic,
    registers: &mut Registers,
    memory: &AddressSpace,
) -> Result<(), Fault> {
    require(command.size == command.operation_size, "the opcode is for another data size")?;
    let (word, unused_bits) = match command.size {
        AtomicSize::DWORD => (Word::dword(memory, command.address, command.global_gtt)?, 32),
        AtomicSize::QWORD => (Word::qword(memory, command.address, command.global_gtt)?, 0),
        _ => return Err(unsupported("atomics of this size")),
    };
    let join = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let operands = if command.inline_data {
        [
            join(command.operand_1_low, command.operand_1_high),
            join(command.operand_2_low, command.operand_2_high),
        ]
    } else {
        [registers.gprs[0], registers.gprs[2]]
    };
    let [first, second] = operands.map(|operand| operand << unused_bits >> unused_bits);
    let signed = |value: &u64| (value << unused_bits) as i64;
    loop {
        let old = word.load();
        let new = match command.operation {
            AtomicOperation::AND => old & first,
            AtomicOperation::OR => old | first,
            AtomicOperation::XOR => old ^ first,
            AtomicOperation::MOVE => first,
            AtomicOperation::INCREMENT => old.wrapping_add(1),
            AtomicOperation::DECREMENT => old.wrapping_sub(1),
            AtomicOperation::ADD => old.wrapping_add(first),
            AtomicOperation::SUBTRACT => old.wrapping_sub(first),
            AtomicOperation::REVERSE_SUBTRACT => first.wrapping_sub(old),
            AtomicOperation::SIGNED_MAX => std::cmp::max_by_key(old, first, signed),
            AtomicOperation::SIGNED_MIN => std::cmp::min_by_key(old, first, signed),
            AtomicOperation::UNSIGNED_MAX => old.max(first),
            AtomicOperation::UNSIGNED_MIN => old.min(first),
            AtomicOperation::COMPARE_WRITE if old == first => second,
            AtomicOperation::COMPARE_WRITE => old,
            _ => return Err(unsupported("this atomic operation")),
        };
        if word.replace(old, new) {
            if command.return_data {
                registers.gprs[4] = old;
            }
            return Ok(());
        }
    }
}
