//! Encodes recorded launches as sections that a batch calls.
//!
//! Nothing that has been encoded is ever changed: an updated command gets a new section, and a replay
//! in flight keeps the old one.

use std::sync::Arc;

use gpu_mem::GpuAddress;

use crate::Device;
use crate::dispatch::{Encoder, Held, Launch, PrintfBuffer, Segment};
use crate::error::Result;

/// Commands that end by returning.
#[derive(Clone, Copy)]
pub(super) struct Section {
    /// Another section, which must be the last of its kind to have run.
    pub(super) set_up: GpuAddress,
    pub(super) start: GpuAddress,
}

/// The encoded form of one command.
#[derive(Default)]
pub(super) struct Encoded {
    /// The sections that start in it. Without any, it continues the section of the command before.
    pub(super) sections: Vec<Section>,
    pub(super) uses: Vec<Held>,
    pub(super) printf: Option<PrintfBuffer>,
}

pub(super) struct Recorder {
    device: &'static Device,
    encoder: Encoder,
    set_up: GpuAddress,
    is_open: bool,
}

impl Recorder {
    pub(super) fn new(device: &'static Device) -> Result<Self> {
        Ok(Self {
            device,
            encoder: Encoder::new(device)?,
            set_up: GpuAddress::default(),
            is_open: false,
        })
    }

    /// Whether what it has encoded must not run on two queues at once.
    pub(super) fn is_exclusive(&self) -> bool {
        self.encoder.lends_memory()
    }

    /// Encodes a command's launches, in the open section if there is one.
    pub(super) fn encode(&mut self, launches: &[Launch]) -> Result<Encoded> {
        let mut encoded = Encoded::default();
        for launch in launches {
            let mut launch = launch.clone();
            self.encoder.provide_for(&mut launch)?;
            if !self.encoder.has_room(Some(&launch)) {
                self.close();
                self.encoder.continue_in(Segment::new(self.device)?);
            }
            if self.encoder.needs_set_up() {
                self.close();
                self.set_up = self.encoder.segment().next_command();
                self.encoder.set_up();
                self.encoder.end();
            }
            if !std::mem::replace(&mut self.is_open, true) {
                encoded.sections.push(Section {
                    set_up: self.set_up,
                    start: self.encoder.segment().next_command(),
                });
                self.encoder.assume_writes();
            }
            self.encoder.launch(&mut launch);
            encoded.printf =
                self.encoder.printf_buffer().filter(|_| launch.entry.prints()).cloned();
            encoded.uses.extend([
                self.encoder.segment().allocation().clone() as Held,
                Arc::clone(&launch.entry) as Held,
            ]);
            encoded.uses.append(&mut launch.uses);
        }
        Ok(encoded)
    }

    /// Ends the open section.
    pub(super) fn close(&mut self) {
        if std::mem::take(&mut self.is_open) {
            self.encoder.end();
        }
    }
}
