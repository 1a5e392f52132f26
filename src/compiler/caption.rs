//! How a field is shown to the person who is asked about a write.

use heck::ToSnakeCase;

use super::ir::{Kind, Type};

/// In columns. A longer description explains a field, and does not name it.
const LONGEST_LABEL: usize = 32;

/// The first clause of its description.
pub fn label(ty: &Type) -> Option<&str> {
    let clause = ty.description.as_deref()?.split(['，', '。', '；', '：', ',', ';', ':', '\n']).next()?;
    let clause = clause.split(". ").next()?.trim().trim_end_matches('.');
    let columns: usize = clause.chars().map(|character| if character.is_ascii() { 1 } else { 2 }).sum();
    (1..=LONGEST_LABEL).contains(&columns).then_some(clause)
}

/// Whether its digits are grouped. An id, a year or a port would look wrong that way.
pub fn is_amount(name: &str, ty: &Type) -> bool {
    const MONEY: &str = "amount price total balance fee cost sum cents salary income debt budget";
    const CODES: &str = "id ids no number code year port version index time timestamp at";
    let name = name.to_snake_case();
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_code = name.rsplit('_').next().is_some_and(|last| is_among(CODES, last));
    match ty.kind {
        Kind::Number => !is_code,
        Kind::Integer | Kind::String => !is_code && name.split('_').any(|word| is_among(MONEY, word)),
        _ => false,
    }
}
