//! A replay under a tool, which may change each launch each time, and so cannot use what was encoded.

use super::Recorded;
use crate::error::Result;
use crate::queue::{Step, Work};
use crate::tool::{self, Tool};

/// A recording's steps, copied so that the tool is called with no lock held.
pub(super) struct Script(Vec<(Step, Origin)>);

#[derive(Clone, Copy)]
enum Origin {
    Application,
    Driver,
}

impl Script {
    pub(super) fn new(commands: &[Recorded]) -> Self {
        let mut steps = Vec::new();
        for command in commands {
            let origin =
                if command.dispatch.is_some() { Origin::Application } else { Origin::Driver };
            steps.extend(
                command
                    .launches
                    .iter()
                    .map(|launch| (Step::Launch(Box::new(launch.clone())), origin)),
            );
            steps.extend(
                command.on_host.clone().map(|transfer| (Step::Transfer(transfer.into()), origin)),
            );
        }
        Self(steps)
    }

    pub(super) fn work(self, tool: &dyn Tool) -> Result<Work> {
        let mut work = Work::default();
        for step in self.0 {
            match step {
                (Step::Launch(launch), Origin::Application) => {
                    work.steps.extend(tool::probe(tool, *launch)?.steps)
                }
                (step, _) => work.steps.push(step),
            }
        }
        Ok(work)
    }
}
