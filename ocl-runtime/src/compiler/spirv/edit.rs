//! Changes to a module, gathered while its instructions are read.

use std::collections::HashMap;

use super::{DECORATION_LINKAGE, HEADER_WORDS, Instruction, Module, op, words_of};

const ID_BOUND: usize = 3;
const CAPABILITY_LINKAGE: u32 = 5;
const CAPABILITY_INT64: u32 = 11;
const LINKAGE_IMPORT: u32 = 1;

pub(super) struct Edit<'a> {
    module: &'a Module,
    next_id: u32,
    entry_points: Vec<u32>,
    names: Vec<u32>,
    decorations: Vec<u32>,
    first_function: usize,
    /// New types and constants, which go before the first function.
    declarations: Vec<u32>,
    /// Ids of types, by their opcode and their operands after the id.
    types: HashMap<(u16, Vec<u32>), u32>,
    imports: HashMap<&'static str, u32>,
    /// By the position of the instruction that they precede or replace, or the module's length.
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
            let is_basic = matches!(
                opcode,
                op::TYPE_VOID..=op::TYPE_VECTOR | op::TYPE_POINTER | op::TYPE_FUNCTION
            );
            let (&id, rest) = operands.split_first().filter(|_| is_basic)?;
            Some(((opcode, rest.to_vec()), id))
        });
        let function = module.instructions().find(|instruction| instruction.opcode == op::FUNCTION);
        Self {
            module,
            entry_points: Vec::new(),
            names: Vec::new(),
            decorations: Vec::new(),
            first_function: function.map_or(module.0.len(), |function| function.at),
            next_id: module.0[ID_BOUND],
            declarations: Vec::new(),
            types: types.collect(),
            imports: HashMap::new(),
            insertions: HashMap::new(),
            replacements: HashMap::new(),
        }
    }

    pub(super) fn new_id(&mut self) -> u32 {
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        id
    }

    /// A scalar, vector, pointer or function type, which is declared only once.
    pub(super) fn basic_type(&mut self, opcode: u16, operands: &[u32]) -> u32 {
        if let Some(&known) = self.types.get(&(opcode, operands.to_vec())) {
            return known;
        }
        let id = self.new_id();
        push(&mut self.declarations, opcode, &[&[id], operands].concat());
        self.types.insert((opcode, operands.to_vec()), id);
        id
    }

    /// The type `element`, or a vector of it.
    pub(super) fn several(&mut self, element: u32, length: u32) -> u32 {
        if length == 1 { element } else { self.basic_type(op::TYPE_VECTOR, &[element, length]) }
    }

    /// A 64-bit integer, or a vector of them.
    pub(super) fn longs_type(&mut self, length: u32) -> u32 {
        if !self.types.contains_key(&(op::TYPE_INT, vec![64, 0])) {
            self.insert(HEADER_WORDS, op::CAPABILITY, &[CAPABILITY_INT64]);
        }
        let long = self.basic_type(op::TYPE_INT, &[64, 0]);
        self.several(long, length)
    }

    pub(super) fn booleans_type(&mut self, length: u32) -> u32 {
        let boolean = self.basic_type(op::TYPE_BOOL, &[]);
        self.several(boolean, length)
    }

    pub(super) fn constant(&mut self, opcode: u16, kind: u32, value: &[u32]) -> u32 {
        let id = self.new_id();
        push(&mut self.declarations, opcode, &[&[kind, id], value].concat());
        id
    }

    /// A scalar constant, or a vector with it in each element.
    pub(super) fn repeated(&mut self, element: u32, length: u32, value: &[u32]) -> u32 {
        let scalar = self.constant(op::CONSTANT, element, value);
        if length == 1 {
            return scalar;
        }
        let vector = self.basic_type(op::TYPE_VECTOR, &[element, length]);
        self.constant(op::CONSTANT_COMPOSITE, vector, &vec![scalar; length as usize])
    }

    pub(super) fn add_entry_point(&mut self, operands: &[u32]) {
        push(&mut self.entry_points, op::ENTRY_POINT, operands);
    }

    pub(super) fn name(&mut self, id: u32, name: &str) {
        push(&mut self.names, op::NAME, &[&[id], &words_of(name)[..]].concat());
    }

    pub(super) fn decorate(&mut self, operands: &[u32]) {
        push(&mut self.decorations, op::DECORATE, operands);
    }

    /// A function of one of the driver's libraries, which is declared when it is first asked for.
    pub(super) fn import(&mut self, name: &'static str, signature: &[u32]) -> u32 {
        if let Some(&known) = self.imports.get(name) {
            return known;
        }
        let (at, kind) = (self.first_function, self.basic_type(op::TYPE_FUNCTION, signature));
        let function = self.compute(at, op::FUNCTION, signature[0], &[0, kind]);
        for &parameter in &signature[1..] {
            self.compute(at, op::FUNCTION_PARAMETER, parameter, &[]);
        }
        self.insert(at, op::FUNCTION_END, &[]);
        let symbol = words_of(&format!("__ferrule_{name}"));
        self.decorate(&[&[function, DECORATION_LINKAGE], &symbol[..], &[LINKAGE_IMPORT]].concat());
        if self.imports.is_empty() {
            self.insert(HEADER_WORDS, op::CAPABILITY, &[CAPABILITY_LINKAGE]);
        }
        self.imports.insert(name, function);
        function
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

    /// Inserts a function up to its first label, and returns it and its parameters.
    pub(super) fn begin_function(
        &mut self,
        before: usize,
        result: u32,
        control: u32,
        parameters: &[u32],
    ) -> (u32, Vec<u32>) {
        let kind = self.basic_type(op::TYPE_FUNCTION, &[&[result], parameters].concat());
        let function = self.compute(before, op::FUNCTION, result, &[control, kind]);
        let declare = |&kind: &u32| self.compute(before, op::FUNCTION_PARAMETER, kind, &[]);
        let parameters = parameters.iter().map(declare).collect();
        let label = self.new_id();
        self.insert(before, op::LABEL, &[label]);
        (function, parameters)
    }

    pub(super) fn replace(&mut self, at: usize, opcode: u16, operands: &[u32]) {
        push(self.replacements.entry(at).insert_entry(Vec::new()).into_mut(), opcode, operands);
    }

    pub(super) fn remove(&mut self, at: usize) {
        self.replacements.insert(at, Vec::new());
    }

    /// The changed module, or `None` if nothing was replaced or named.
    pub(super) fn finish(mut self) -> Option<Module> {
        if self.replacements.is_empty() && self.names.is_empty() {
            return None;
        }
        let mut words = self.module.0[..HEADER_WORDS].to_vec();
        words[ID_BOUND] = self.next_id;
        for Instruction { at, opcode, operands } in self.module.instructions() {
            // Each section's additions come where the next section starts.
            let is_type = (op::TYPE_VOID..=op::TYPE_FORWARD_POINTER).contains(&opcode);
            let is_annotation =
                matches!(opcode, op::DECORATE..=op::GROUP_MEMBER_DECORATE | op::MODULE_PROCESSED);
            if is_type || is_annotation {
                words.append(&mut self.names);
            }
            if is_type {
                words.append(&mut self.decorations);
            }
            if at == self.first_function {
                words.append(&mut self.declarations);
            }
            words.extend(self.insertions.remove(&at).unwrap_or_default());
            match self.replacements.get(&at) {
                Some(replacement) => words.extend(replacement),
                None => push(&mut words, opcode, operands),
            }
            if opcode == op::MEMORY_MODEL {
                words.append(&mut self.entry_points);
            }
        }
        words.extend(self.insertions.remove(&self.module.0.len()).unwrap_or_default());
        Some(Module(words))
    }
}
