//! The spans of a call's trace. They hold names from the spec and statuses, and never an argument or a result.
//!
//! They cost next to nothing unless a subscriber asks for [`TARGET`].

use axum::http::header::{HeaderMap, HeaderName};
use tracing::Span;
use tracing::field::Empty;
use url::Url;

use crate::contract::Route;

/// It does not start with the crate's name, so that the log leaves the spans out.
pub const TARGET: &str = "spans::toolspec";

/// One stage of a call, such as its rules.
pub fn stage(name: &'static str) -> Span {
    tracing::info_span!(target: TARGET, "stage", otel.name = name)
}

/// One request to the backend, whose `headers` get the trace context. The path is the spec's, with no value in it.
pub(super) fn request(route: &Route, url: &Url, headers: &mut HeaderMap) -> Span {
    let span = tracing::info_span!(
        target: TARGET,
        "request",
        otel.name = format!("{} {}", route.method, route.path),
        otel.kind = "client",
        otel.status_code = Empty,
        http.request.method = route.method,
        url.template = route.path,
        server.address = url.host_str(),
        server.port = url.port_or_known_default().map(i64::from),
        http.response.status_code = Empty,
        "error.type" = Empty,
    );
    for (name, value) in context_of(&span) {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value.parse()) {
            headers.entry(name).or_insert(value);
        }
    }
    span
}

/// `status` is `None` if no answer came.
pub(super) fn end_request(span: Span, status: Option<u16>) {
    span.record("http.response.status_code", status.map(i64::from));
    match status {
        Some(..400) => {}
        Some(status) => fail(&span, &status.to_string()),
        None => fail(&span, "no_answer"),
    }
}

pub fn fail(span: &Span, kind: &str) {
    span.record("error.type", kind).record("otel.status_code", "error");
}

/// The `traceparent` and `tracestate` that make another program's spans children of this one.
#[cfg(feature = "otel")]
pub fn context_of(span: &Span) -> Vec<(String, String)> {
    use opentelemetry::propagation::TextMapPropagator;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    if span.is_disabled() {
        return Vec::new();
    }
    let mut fields = std::collections::HashMap::new();
    opentelemetry_sdk::propagation::TraceContextPropagator::new().inject_context(&span.context(), &mut fields);
    fields.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// Makes the span a child of the one that another program's `traceparent` names. `field` finds a field by its name.
#[cfg(feature = "otel")]
pub fn continue_from(span: &Span, field: impl Fn(&str) -> Option<String>) {
    use opentelemetry::propagation::TextMapPropagator;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    if span.is_disabled() || field("traceparent").is_none() {
        return;
    }
    let propagator = opentelemetry_sdk::propagation::TraceContextPropagator::new();
    let fields: std::collections::HashMap<_, _> =
        propagator.fields().filter_map(|name| Some((name.to_owned(), field(name)?))).collect();
    // This fails only if the subscriber exports no traces.
    let _ = span.set_parent(propagator.extract(&fields));
}

#[cfg(not(feature = "otel"))]
pub fn context_of(_: &Span) -> Vec<(String, String)> {
    Vec::new()
}

#[cfg(not(feature = "otel"))]
pub fn continue_from(_: &Span, _: impl Fn(&str) -> Option<String>) {}
