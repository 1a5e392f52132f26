//! How a field is shown to the person who is asked about a write.

use toolspec_model::text::is_among;
use toolspec_model::{sounds_like_a_code, sounds_like_money};

use crate::ir::{Kind, Type};

/// In columns. A longer clause is an explanation, and is not used as a label.
const LONGEST_LABEL: usize = 32;
/// What a description begins with where it says nothing of the field itself.
const NO_LABELS: &str = "Default Deprecated";

/// A field's label is the first clause of its description.
pub fn label(ty: &Type) -> Option<&str> {
    let clause = ty.description.as_deref()?.split(['，', '。', '；', '：', ',', ';', ':', '\n']).next()?;
    let clause = clause.split(". ").next()?.trim().trim_end_matches('.');
    ((1..=LONGEST_LABEL).contains(&columns(clause)) && !is_among(clause, NO_LABELS)).then_some(clause)
}

/// Roughly how wide it is on a screen.
pub fn columns(text: &str) -> usize {
    text.chars().map(|character| if character.is_ascii() { 1 } else { 2 }).sum()
}

/// Whether its digits are grouped. An id, a year or a port would look wrong that way.
pub fn is_amount(name: &str, ty: &Type) -> bool {
    match ty.kind {
        Kind::Number => !sounds_like_a_code(name),
        Kind::Integer | Kind::String => sounds_like_money(name),
        _ => false,
    }
}
