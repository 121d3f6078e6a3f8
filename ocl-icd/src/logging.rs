//! The log on standard error. The simulator's library is built with this file too.

use std::io::Write;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// Sends what `FERRULE_LOG` selects to standard error.
pub(crate) fn start() {
    let Ok(filter) = std::env::var("FERRULE_LOG") else { return };
    let (targets, problem) = match filter.parse::<Targets>() {
        Ok(targets) => (targets, None),
        Err(problem) => (Targets::new().with_default(Level::WARN), Some(problem)),
    };
    // The dispatcher is this library's own, not the application's.
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(targets).with(Lines),
    );
    if let Some(problem) = problem {
        tracing::warn!("FERRULE_LOG={filter} is not a filter: {problem}");
    }
}

/// `fmt::layer` has a thread-local buffer, and panics in an exit handler, which runs once that is gone.
struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (mut time, mut message) = (String::new(), String::new());
        let _ = SystemTime.format_time(&mut Writer::new(&mut time));
        let _ = DefaultFields::new().format_fields(Writer::new(&mut message), event);
        let (level, target) = (event.metadata().level(), event.metadata().target());
        let line = format!("{time} {level:>5} {target}: {message}\n");
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}
