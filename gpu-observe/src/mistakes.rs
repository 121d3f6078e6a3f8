//! Puts a kernel's mistake into words, once.

use std::collections::HashSet;
use std::ops::Range;

use ferrule_host::user;
use gpu_binfmt::{ImplicitBuffer, Pointer};
use gpu_exec::Surface;
use gpu_sim_abi::observer::{Deed, Mistake, Space};
use parking_lot::Mutex;

use crate::guard::Guards;
use crate::journal::Journal;
use crate::launches::{Launches, Record};

/// An address further than this from every buffer is not taken for an index into one.
const REACH: u64 = 1 << 30;

/// Tells the user of mistakes, and remembers which.
pub(crate) struct Reports {
    pub(crate) journal: Journal,
    pub(crate) guards: Guards,
    pub(crate) launches: Launches,
    /// A kernel's name and size, and an offset in it. This spares finding the source line again.
    instructions: Mutex<HashSet<(String, usize, u64)>>,
    /// One access in the source is often several instructions.
    topics: Mutex<HashSet<String>>,
}

/// The memory that an access was meant for, and what is wrong with the access.
struct Miss {
    subject: String,
    text: String,
}

impl Miss {
    fn outside(subject: String, offset: i64, size: u64) -> Self {
        Self { text: format!("at offset {offset} of {subject}, which has {size} bytes"), subject }
    }

    fn other(subject: &str, text: String) -> Self {
        Self { subject: subject.into(), text }
    }
}

impl Reports {
    pub(crate) fn new(journal: Journal) -> Self {
        Self {
            journal,
            guards: Guards::default(),
            launches: Launches::default(),
            instructions: Mutex::default(),
            topics: Mutex::default(),
        }
    }

    pub(crate) fn report(&self, topic: String, message: &str) {
        if self.topics.lock().insert(topic) {
            user::tell(format_args!("{message}"));
            self.journal.instant("mistake", message);
        }
    }

    pub(crate) fn explain(&self, mistake: &Mistake) {
        let Some(record) = self.launches.find(mistake.walker) else {
            let offset = mistake.instruction.wrapping_sub(mistake.walker.kernel);
            let what = match mistake.deed {
                Deed::Read => "reads outside its memory",
                Deed::Write => "writes outside its memory",
                Deed::MissedBarrier => "misses a barrier",
            };
            let message = format!(
                "a kernel of the driver's or a tool's {what}, at offset {offset:#x} of its code"
            );
            return self.report(message.clone(), &message);
        };
        let kernel = record.kernel.description();
        let offset = mistake.instruction.wrapping_sub(record.kernel.address().get());
        let instruction = (kernel.name.to_string(), kernel.code.len(), offset);
        if !self.instructions.lock().insert(instruction) {
            return;
        }
        let line = record.kernel.module().source_line(mistake.instruction);
        let place =
            format!("kernel `{}`{}", kernel.name, line.map_or(String::new(), |l| format!(", {l}")));
        let id = record.work_item(mistake.group, mistake.channel);
        let id = Vec::from_iter(id.iter().map(u64::to_string)).join(", ");
        let who = if mistake.by_thread { "the sub-group of work-item" } else { "work-item" };
        let verb = match mistake.deed {
            Deed::Read => "reads",
            Deed::Write => "writes",
            Deed::MissedBarrier => {
                let what = "does not reach a barrier at which others of its work-group wait";
                return self
                    .report(format!("{place} {what}"), &format!("{place}: {who} ({id}) {what}"));
            }
        };
        let Miss { subject, text } = match mistake.space {
            Space::Flat => self.miss_by_address(&record, mistake.address),
            Space::Surface => miss_in_surface(&record, mistake.surface, mistake.address as u32),
            Space::Local => {
                let size = record.local_memory.into();
                Miss::outside("local memory".into(), mistake.address as i64, size)
            }
        };
        let bytes =
            if mistake.size == 1 { "a byte".into() } else { format!("{} bytes", mistake.size) };
        let message = format!("{place}: {who} ({id}) {verb} {bytes} {text}");
        self.report(format!("{place} {verb} {subject}"), &message);
    }

    fn miss_by_address(&self, record: &Record, address: u64) -> Miss {
        let distance = |bytes: &Range<u64>| {
            bytes.start.saturating_sub(address).max((address + 1).saturating_sub(bytes.end))
        };
        let outside = |subject, bytes: Range<u64>| {
            Miss::outside(
                subject,
                address.wrapping_sub(bytes.start) as i64,
                bytes.end - bytes.start,
            )
        };
        let arguments = record.pointers().filter_map(|(index, pointer)| {
            let bytes = match record.address_in(pointer)? {
                0 => 0..0,
                start => self.guards.around(start)?.bytes,
            };
            Some((index, bytes)).filter(|(_, bytes)| distance(bytes) < REACH)
        });
        let nearest = arguments.min_by_key(|(_, bytes)| distance(bytes));
        let other = self.guards.around(address).filter(|other| {
            nearest.as_ref().is_none_or(|(_, bytes)| distance(&other.bytes) < distance(bytes))
        });
        match (other, nearest) {
            (Some(other), _) if other.is_released => {
                outside("an allocation that has been released".into(), other.bytes)
            }
            (Some(other), _) => {
                let is_undeclared = distance(&other.bytes) == 0 && address + 8 <= other.bytes.end;
                let hint = if is_undeclared { "; name it with clSetKernelExecInfo" } else { "" };
                let miss = outside("an allocation that is no argument".into(), other.bytes);
                Miss { text: miss.text + hint, ..miss }
            }
            (None, Some((index, bytes))) if bytes.is_empty() => {
                through_null(record.kernel.argument_name(index), address as i64)
            }
            (None, Some((index, bytes))) => outside(record.kernel.argument_name(index), bytes),
            (None, None) => Miss::other("", format!("at address {address:#x}, in no buffer")),
        }
    }
}

fn through_null(subject: String, offset: i64) -> Miss {
    Miss::other(&subject, format!("at offset {offset} of {subject}, which is a null pointer"))
}

fn miss_in_surface(record: &Record, surface: u8, offset: u32) -> Miss {
    let kernel = record.kernel.description();
    let uses = |pointer: &Pointer| pointer.surface == Some(gpu_binfmt::Surface::Table(surface));
    let implicit = kernel.payload.buffers.iter().find(|(_, pointer)| uses(pointer));
    let subject = match (record.pointers().find(|(_, pointer)| uses(pointer)), implicit) {
        (Some((index, _)), _) => record.kernel.argument_name(index),
        (_, Some((ImplicitBuffer::Constants, _))) => "the program's constants".into(),
        (_, Some((ImplicitBuffer::Globals, _))) => "the program's variables".into(),
        _ => format!("surface {surface}"),
    };
    match record.surfaces.get(usize::from(surface)) {
        // A negative index wraps around.
        Some(&Surface::Buffer { size, .. }) if size <= i32::MAX as usize => {
            Miss::outside(subject, (offset as i32).into(), size as u64)
        }
        Some(&Surface::Buffer { size, .. }) => Miss::outside(subject, offset.into(), size as u64),
        _ => through_null(subject, (offset as i32).into()),
    }
}
