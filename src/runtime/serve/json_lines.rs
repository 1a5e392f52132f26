//! The log of a service: one JSON object on each line. The library's own format would take a tenth of a read's time.

use std::fmt;

use serde::Serialize;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

pub struct JsonLines;

struct Line(Vec<u8>);

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for JsonLines {
    fn format_event(&self, _: &FmtContext<S, N>, mut out: Writer, event: &Event) -> fmt::Result {
        let mut line = Line(Vec::with_capacity(256));
        event.record(&mut line);
        let (now, level) = (jiff::Timestamp::now(), event.metadata().level().as_str());
        let fields = str::from_utf8(&line.0).map_err(|_| fmt::Error)?;
        writeln!(out, r#"{{"timestamp":"{now:.6}","level":"{level}"{fields}}}"#)
    }
}

impl Line {
    /// The names of fields are ours, and need no escapes.
    fn add(&mut self, field: &Field, value: impl Serialize) {
        for piece in [",\"", field.name(), "\":"] {
            self.0.extend_from_slice(piece.as_bytes());
        }
        serde_json::to_writer(&mut self.0, &value).expect("it is a plain value");
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field, format_args!("{value:?}"));
    }
}
