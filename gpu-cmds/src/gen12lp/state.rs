//! The state that commands leave in force.

use super::{
    Command, MediaCurbeLoad, MediaInterfaceDescriptorLoad, MediaVfeState, Pipeline,
    StateBaseAddress,
};

/// What a context's commands have set so far. It lasts from one batch to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct State {
    /// The selected pipeline.
    pub pipeline: Pipeline,
    /// The heaps. A `modify_` flag says that its value has ever been set.
    pub heaps: StateBaseAddress,
    /// The thread dispatcher and scratch space.
    pub front_end: Option<MediaVfeState>,
    /// The table of interface descriptors.
    pub descriptors: Option<MediaInterfaceDescriptorLoad>,
    /// The payload of walkers that have no indirect data.
    pub curbe: Option<MediaCurbeLoad>,
}

impl State {
    /// Takes account of one command.
    pub fn apply(&mut self, command: &Command) {
        match *command {
            Command::PipelineSelect(select) if select.mask & 3 == 3 => {
                self.pipeline = select.pipeline;
            }
            Command::StateBaseAddress(ref heaps) => self.move_heaps(heaps),
            Command::MediaVfeState(front_end) => self.front_end = Some(front_end),
            Command::MediaInterfaceDescriptorLoad(load) => self.descriptors = Some(load),
            Command::MediaCurbeLoad(load) => self.curbe = Some(load),
            _ => {}
        }
    }

    fn move_heaps(&mut self, new: &StateBaseAddress) {
        macro_rules! take {
            ($($flag:ident: $($field:ident),+;)*) => {$(
                if new.$flag {
                    self.heaps.$flag = true;
                    $(self.heaps.$field = new.$field;)+
                }
            )*};
        }
        take! {
            modify_general_state_base: general_state_base, general_state_mocs;
            modify_surface_state_base: surface_state_base, surface_state_mocs;
            modify_dynamic_state_base: dynamic_state_base, dynamic_state_mocs;
            modify_indirect_object_base: indirect_object_base, indirect_object_mocs;
            modify_instruction_base: instruction_base, instruction_mocs;
            modify_general_state_pages: general_state_pages;
            modify_dynamic_state_pages: dynamic_state_pages;
            modify_indirect_object_pages: indirect_object_pages;
            modify_instruction_pages: instruction_pages;
            modify_bindless_surface_state_base: bindless_surface_state_base,
                bindless_surface_state_mocs, bindless_surface_state_count_minus_1;
            modify_bindless_sampler_state_base: bindless_sampler_state_base,
                bindless_sampler_state_mocs, bindless_sampler_state_pages;
        }
        self.heaps.stateless_mocs = new.stateless_mocs;
    }
}
