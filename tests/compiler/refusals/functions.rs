fn private(text: &str) -> bool {
    text.is_empty()
}

pub fn other_types(text: String, count: i64) -> String {
    text.repeat(count as usize)
}

pub fn fine(number: i64) -> bool {
    number > 0
}
