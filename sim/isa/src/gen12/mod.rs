//! The instruction layout that Gen12LP introduced, and that Xe-HPG keeps.

mod branch;
mod compact;
mod dialects;
mod fields;
mod operands;
mod operations;
mod send;
mod tables;
mod ternary;

pub(crate) use dialects::{Dialect, GEN12LP, XE_HPG};
use operations::{Form, Operation};
use sim_machine::Encoding;

use crate::bits::Word;
use crate::{
    Condition, DecodeError, Detail, Flag, Instruction, Location, MathFunction, Opcode, Pipe,
    Predicate, PredicateControl, Region, RegisterSource, Scoreboard, Source, SyncFunction,
    TokenUse, Type,
};

/// Fills in an instruction from its 16-byte form.
struct Decoder {
    dialect: &'static Dialect,
    word: Word,
    operation: Operation,
    instruction: Instruction,
}

impl Dialect {
    pub(crate) fn decode(
        &'static self,
        encoding: Encoding,
        word: Word,
        length: u8,
    ) -> Result<Instruction, DecodeError> {
        let operation = word.lookup(fields::OPCODE, "opcode", self.operation)?;
        let word = match (length, operation.form) {
            (16, _) => word,
            (_, Form::Unary | Form::Binary | Form::Sync) => self.compaction.expand_basic(word),
            (_, Form::Ternary | Form::BooleanFunction | Form::Systolic)
                if operation.opcode != Opcode::Madm =>
            {
                self.compaction.expand_ternary(word)
            }
            _ => {
                let value = word.get(fields::OPCODE);
                return Err(DecodeError::Reserved { field: "compacted opcode", value });
            }
        };
        let instruction = Instruction { length, ..Instruction::new(encoding, operation.opcode) };
        let mut decoder = Decoder { dialect: self, word, operation, instruction };
        decoder.run()?;
        Ok(decoder.instruction)
    }
}

impl Decoder {
    fn run(&mut self) -> Result<(), DecodeError> {
        if self.operation.form != Form::Nullary {
            self.channels()?;
        }
        match self.operation.form {
            Form::Nullary => Ok(()),
            Form::Unary => self.basic(false),
            Form::Binary => self.basic(true),
            Form::Ternary => self.ternary(),
            Form::BooleanFunction => self.boolean_function(),
            Form::Systolic => self.systolic(),
            Form::Math => self.math(),
            Form::Sync => self.sync(),
            Form::Send => self.send(),
            Form::Branch => self.branch(),
        }?;
        if self.instruction.predicate.is_some() || self.instruction.condition.is_some() {
            self.instruction.flag = Flag {
                register: self.word.byte(fields::FLAG_REGISTER),
                subregister: self.word.byte(fields::FLAG_SUBREGISTER),
            };
        }
        if self.operation.opcode != Opcode::Illegal {
            self.instruction.breakpoint = self.word.is_set(fields::BREAKPOINT);
            self.instruction.scoreboard =
                self.word.lookup(fields::SCOREBOARD, "scoreboard", |code| self.scoreboard(code))?;
        }
        Ok(())
    }

    fn channels(&mut self) -> Result<(), DecodeError> {
        let (word, instruction) = (self.word, &mut self.instruction);
        instruction.exec_size =
            word.lookup(fields::EXEC_SIZE, "execution size", |n| (n <= 5).then(|| 1 << n))?;
        instruction.channel_offset = word.byte(fields::CHANNEL_OFFSET) * 4;
        instruction.no_mask = word.is_set(fields::NO_MASK);
        instruction.atomic = word.is_set(fields::ATOMIC);
        if self.operation.predicate && word.is_set(fields::PREDICATE) {
            instruction.predicate = Some(Predicate {
                control: word.lookup(fields::PREDICATE, "predicate", predicate_control)?,
                inverted: word.is_set(fields::PREDICATE_INVERTED),
            });
        }
        Ok(())
    }

    /// What happens to an arithmetic result besides being stored.
    fn result_controls(&mut self) -> Result<(), DecodeError> {
        let (word, instruction) = (self.word, &mut self.instruction);
        instruction.accumulator_write = word.is_set(fields::ACCUMULATOR_WRITE);
        instruction.saturate = self.operation.saturate && word.is_set(fields::SATURATE);
        if self.operation.condition && word.is_set(fields::FUNCTION) {
            instruction.condition = Some(word.lookup(fields::FUNCTION, "condition", condition)?);
        }
        Ok(())
    }

    fn basic(&mut self, is_binary: bool) -> Result<(), DecodeError> {
        let first = self.source(&fields::SOURCE0)?;
        let second = is_binary.then(|| self.source(&fields::SOURCE1)).transpose()?;
        // An immediate takes the second source's bits, and a wide one the function's as well.
        let is_wide = |source: &Source| matches!(source, Source::Immediate(i) if i.ty.bits() == 64);
        if is_binary && matches!(first, Source::Immediate(_)) {
            return Err(DecodeError::Reserved { field: "first source's register file", value: 2 });
        }
        if second.as_ref().is_some_and(is_wide)
            || (is_wide(&first) && self.operation.form == Form::Math)
        {
            let value = self.word.get(fields::SOURCE1.ty);
            return Err(DecodeError::Reserved { field: "immediate type", value });
        }
        self.operation.condition &= !is_wide(&first);
        self.result_controls()?;
        self.instruction.destination = Some(self.destination()?);
        self.instruction.sources = [Some(first), second, None];
        Ok(())
    }

    fn math(&mut self) -> Result<(), DecodeError> {
        use MathFunction::*;
        let function =
            self.word.lookup(fields::FUNCTION, "math function", self.dialect.math_function)?;
        self.instruction.detail = Detail::Math(function);
        self.basic(matches!(function, Fdiv | Pow | IntDiv | IntQuotient | IntRemainder | InvM))?;
        if self.instruction.has_macro_operands() {
            self.instruction.condition = Some(Condition::EarlyOut);
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<(), DecodeError> {
        let function = self.word.lookup(fields::FUNCTION, "sync function", |code| match code {
            0 => Some(SyncFunction::Nop),
            2 => Some(SyncFunction::AllRead),
            3 => Some(SyncFunction::AllWrite),
            14 => Some(SyncFunction::Barrier),
            15 => Some(SyncFunction::Host),
            _ => None,
        })?;
        if self.word.is_set(fields::SOURCE1.is_immediate) {
            return Err(DecodeError::Reserved { field: "second source of sync", value: 1 });
        }
        self.instruction.detail = Detail::Sync(function);
        self.instruction.sources[0] = Some(if self.word.is_set(fields::SOURCE0.is_immediate) {
            if !matches!(function, SyncFunction::AllRead | SyncFunction::AllWrite) {
                let value = self.word.get(fields::FUNCTION);
                return Err(DecodeError::Reserved { field: "sync function with tokens", value });
            }
            self.word
                .lookup(fields::SOURCE0.ty, "type of tokens", |code| (code == 2).then_some(()))?;
            self.source(&fields::SOURCE0)?
        } else {
            self.word.lookup(
                fields::SOURCE0.register.is_general,
                "register file of sync",
                |code| (code == 0).then_some(()),
            )?;
            RegisterSource::plain(Location::NULL, Region::SCALAR, Type::UB).into()
        });
        Ok(())
    }

    fn scoreboard(&self, code: u32) -> Option<Scoreboard> {
        let opcode = self.operation.opcode;
        let is_send = matches!(opcode, Opcode::Send | Opcode::Sendc);
        let out_of_order = is_send || matches!(opcode, Opcode::Math | Opcode::Dpas | Opcode::Dpasw);
        let token = |usage| Some((usage, code as u8 & 0xf));
        let (distance, token) = match code >> 4 {
            2 => (None, token(TokenUse::Destination)),
            3 => (None, token(TokenUse::Source)),
            4 => (None, token(TokenUse::Set)),
            8.. => {
                let pipe = if is_send { self.dialect.send_pipe } else { Pipe::Implied };
                let usage = if out_of_order { TokenUse::Set } else { TokenUse::Destination };
                (Some((pipe, code as u8 >> 4 & 7)), token(usage))
            }
            _ if code == 0 => (None, None),
            _ => (Some(((self.dialect.pipe)(code >> 3)?, code as u8 & 7)), None),
        };
        distance.is_none_or(|(_, count)| count != 0).then_some(Scoreboard { distance, token })
    }
}

fn predicate_control(code: u32) -> Option<PredicateControl> {
    let group = || 1 << (code / 2 - 1);
    Some(match code {
        1 => PredicateControl::Sequential,
        2 => PredicateControl::AnyVertical,
        3 => PredicateControl::AllVertical,
        4 | 6 | 8 | 10 | 12 => PredicateControl::AnyOf(group()),
        5 | 7 | 9 | 11 | 13 => PredicateControl::AllOf(group()),
        _ => return None,
    })
}

fn condition(code: u32) -> Option<Condition> {
    Some(match code {
        1 => Condition::Equal,
        2 => Condition::NotEqual,
        3 => Condition::Greater,
        4 => Condition::GreaterOrEqual,
        5 => Condition::Less,
        6 => Condition::LessOrEqual,
        8 => Condition::Overflow,
        9 => Condition::Unordered,
        _ => return None,
    })
}
