//! Changes to a module, gathered while its instructions are read.

use std::collections::HashMap;

use super::{HEADER_WORDS, Instruction, Module, op};

const ID_BOUND: usize = 3;

pub(super) struct Edit<'a> {
    module: &'a Module,
    next_id: u32,
    /// New types and constants, which go before the first function.
    declarations: Vec<u32>,
    /// Ids of types, by their opcode and their operands after the id.
    types: HashMap<(u16, Vec<u32>), u32>,
    /// By the position of the instruction that they precede or replace.
    insertions: HashMap<usize, Vec<u32>>,
    replacements: HashMap<usize, Vec<u32>>,
}

fn push(words: &mut Vec<u32>, opcode: u16, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | u32::from(opcode));
    words.extend_from_slice(operands);
}

impl<'a> Edit<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        let types = module.instructions().filter_map(|Instruction { opcode, operands, .. }| {
            let (&id, rest) = operands
                .split_first()
                .filter(|_| (op::TYPE_BOOL..=op::TYPE_VECTOR).contains(&opcode))?;
            Some(((opcode, rest.to_vec()), id))
        });
        Self {
            module,
            next_id: module.0[ID_BOUND],
            declarations: Vec::new(),
            types: types.collect(),
            insertions: HashMap::new(),
            replacements: HashMap::new(),
        }
    }

    pub(super) fn new_id(&mut self) -> u32 {
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        id
    }

    /// A scalar or vector type, which a module may declare only once.
    pub(super) fn basic_type(&mut self, opcode: u16, operands: &[u32]) -> u32 {
        if let Some(&known) = self.types.get(&(opcode, operands.to_vec())) {
            return known;
        }
        let id = self.new_id();
        push(&mut self.declarations, opcode, &[&[id], operands].concat());
        self.types.insert((opcode, operands.to_vec()), id);
        id
    }

    pub(super) fn constant(&mut self, opcode: u16, kind: u32, value: &[u32]) -> u32 {
        let id = self.new_id();
        push(&mut self.declarations, opcode, &[&[kind, id], value].concat());
        id
    }

    pub(super) fn insert(&mut self, before: usize, opcode: u16, operands: &[u32]) {
        push(self.insertions.entry(before).or_default(), opcode, operands);
    }

    /// Inserts an instruction that has a result of type `kind`, and returns that result.
    pub(super) fn compute(
        &mut self,
        before: usize,
        opcode: u16,
        kind: u32,
        operands: &[u32],
    ) -> u32 {
        let id = self.new_id();
        self.insert(before, opcode, &[&[kind, id], operands].concat());
        id
    }

    pub(super) fn replace(&mut self, at: usize, opcode: u16, operands: &[u32]) {
        push(self.replacements.entry(at).insert_entry(Vec::new()).into_mut(), opcode, operands);
    }

    /// The changed module, or `None` if nothing was replaced.
    pub(super) fn finish(mut self) -> Option<Module> {
        if self.replacements.is_empty() {
            return None;
        }
        let mut words = self.module.0[..HEADER_WORDS].to_vec();
        words[ID_BOUND] = self.next_id;
        for Instruction { at, opcode, operands } in self.module.instructions() {
            if opcode == op::FUNCTION {
                words.append(&mut self.declarations);
            }
            words.extend(self.insertions.remove(&at).unwrap_or_default());
            match self.replacements.get(&at) {
                Some(replacement) => words.extend(replacement),
                None => push(&mut words, opcode, operands),
            }
        }
        Some(Module(words))
    }
}
