//! How a call ended.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::details::Details;
use super::json::{self, Object};
use super::mask::Masker;

/// What a caller is told to wait when the server has no room for its call.
pub const RETRY_AFTER_SECONDS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Verified,
    Unverified,
    Pending,
    Mismatch,
    Unknown,
    Failed,
    Invalid,
    AwaitingApproval,
    Declined,
    RolledBack,
    Partial,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Verified => "verified",
            Self::Unverified => "unverified",
            Self::Pending => "pending",
            Self::Mismatch => "mismatch",
            Self::Unknown => "unknown",
            Self::Failed => "failed",
            Self::Invalid => "invalid",
            Self::AwaitingApproval => "awaiting_approval",
            Self::Declined => "declined",
            Self::RolledBack => "rolled_back",
            Self::Partial => "partial",
        }
    }

    pub fn is_error(self) -> bool {
        !matches!(self, Self::Ok | Self::Verified | Self::Unverified | Self::Pending)
    }
}

/// A broken rule: an error, or a warning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Violation {
    pub rule: Cow<'static, str>,
    pub error: String,
    pub fix: String,
    /// The argument that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The step of a change set that it is about, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
}

impl Violation {
    pub fn new(rule: &'static str, error: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { rule: rule.into(), error: error.into(), fix: fix.into(), field: None, step: None }
    }

    pub fn of(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }
}

/// A reply that is not text.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    pub media_type: String,
    pub base64: String,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub status: Status,
    pub details: Box<Details>,
    /// JSON text, already masked.
    pub data: Option<String>,
    pub attachments: Vec<Attachment>,
}

/// The result of a call.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "`Outcome` writes this form itself, so that its data can stay text")]
struct Written {
    status: Status,
    #[serde(flatten)]
    details: Details,
    /// The backend's reply.
    data: Option<serde_json::Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<Attachment>,
}

impl Outcome {
    pub fn new(status: Status) -> Self {
        Self::of(status, Details::default())
    }

    pub fn of(status: Status, details: Details) -> Self {
        Self { status, details: details.into(), data: None, attachments: Vec::new() }
    }

    pub fn error(status: Status, error: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::of(status, Details { error: Some(error.into()), fix: Some(fix.into()), ..Details::default() })
    }

    /// A limit on rate or concurrency was passed. It is `declined`, but the call may be made again soon.
    pub fn throttled(error: String, seconds: u64) -> Self {
        let fix = format!("Nothing was sent. Wait {seconds} s before you call again.");
        let mut outcome = Self::error(Status::Declined, error, fix);
        outcome.details.retry_after = Some(seconds);
        outcome
    }

    pub fn warn(mut self, warnings: &[Violation]) -> Self {
        self.details.warnings.extend(warnings.iter().map(|warning| Violation { field: None, ..warning.clone() }));
        self
    }

    /// What went wrong, in the words of the error or of the violations.
    pub fn cause(&self) -> String {
        let Details { error, reason, violations, mismatches, .. } = &*self.details;
        let mut parts: Vec<String> = error.iter().chain(reason).cloned().collect();
        parts.extend(violations.iter().map(|violation| violation.error.clone()));
        parts.extend(mismatches.iter().map(|it| format!("{} was to be {}, and is {}.", it.field, it.wanted, it.found)));
        parts.join(" ")
    }

    pub fn masked(mut self, masker: &Masker) -> Self {
        self.details.mask(masker);
        self
    }

    /// Cuts each personal value to its last characters. An undo that needs such a value is dropped, since it would
    /// write the mask.
    pub fn without_personal(mut self, personal: &Masker) -> Self {
        if personal.is_empty() {
            return self;
        }
        self.details.undo.take_if(|undo| personal.finds(&undo.arguments));
        for step in &mut self.details.steps {
            step.undo.take_if(|undo| personal.finds(&undo.arguments));
        }
        self.details.next.take_if(|next| personal.finds(&next.arguments));
        self.data = self.data.map(|data| personal.json(data));
        self.masked(personal)
    }

    /// The whole result as JSON text, whatever its size.
    pub fn to_text(&self) -> String {
        result_text(self.status, &self.details, self.data.clone())
    }

    /// Like [`Self::to_text`], but reuses the data's buffer.
    pub fn into_text(self) -> String {
        result_text(self.status, &self.details, self.data)
    }

    /// The reverse of [`Self::to_text`].
    pub fn from_text(text: &str) -> Option<Self> {
        let mut members: Object = serde_json::from_str(text).ok()?;
        let status = serde_json::from_value(members.shift_remove("status")?).ok()?;
        let data = members.shift_remove("data").map(|data| data.to_string());
        Some(Self { data, ..Self::of(status, serde_json::from_str(&json::to_text(&members)).ok()?) })
    }

    /// The JSON Schema of [`Self::to_text`], with the attachments that REST adds.
    pub fn schema() -> serde_json::Value {
        let settings = schemars::generate::SchemaSettings::draft2020_12().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        // Some generators of clients cannot read `true` as a schema.
        let settings = settings.with_transform(schemars::transform::ReplaceBoolSchemas::default());
        let mut schema = settings.into_generator().into_root_schema_for::<Written>();
        schema.remove("title");
        schema.to_value()
    }
}

/// `details` are a JSON object, and `data` is JSON text. The result is built in the data's own buffer.
pub fn result_text(status: Status, details: &impl Serialize, data: Option<String>) -> String {
    let details = json::to_text(details);
    let members = &details[1..details.len() - 1];
    let opening = [
        r#"{"status":""#,
        status.name(),
        if members.is_empty() { "\"" } else { "\"," },
        members,
        if data.is_some() { r#","data":"# } else { "" },
    ]
    .concat();
    let mut text = data.unwrap_or_default();
    text.reserve_exact(opening.len() + 1);
    text.insert_str(0, &opening);
    text + "}"
}

impl From<Vec<Violation>> for Outcome {
    fn from(violations: Vec<Violation>) -> Self {
        Self::of(Status::Invalid, Details { violations, ..Details::default() })
    }
}

impl From<Violation> for Outcome {
    fn from(violation: Violation) -> Self {
        vec![violation].into()
    }
}
