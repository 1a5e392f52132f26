//! The spec's regular expressions, each compiled on its first use.

use std::collections::BTreeMap;
use std::sync::Mutex;

use regex::Regex;

/// `pattern` is one that the compiler has checked.
pub fn is_match(pattern: &'static str, text: &str) -> bool {
    static COMPILED: Mutex<BTreeMap<&str, &Regex>> = Mutex::new(BTreeMap::new());
    let compile = || &*Box::leak(Box::new(Regex::new(pattern).expect("the compiler checks patterns")));
    let regex = *COMPILED.lock().unwrap().entry(pattern).or_insert_with(compile);
    regex.is_match(text)
}
