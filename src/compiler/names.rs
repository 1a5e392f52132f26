//! Rust names for whatever a spec calls things: Chinese, keywords, or names that differ only in case.

use std::collections::{HashMap, HashSet};

use heck::{ToSnakeCase, ToUpperCamelCase};

/// Hands out names that are unique within it.
#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    uses: HashMap<String, usize>,
}

impl Names {
    pub fn snake(&mut self, name: &str) -> String {
        self.unique(ascii(name).to_snake_case(), "field")
    }

    pub fn camel(&mut self, name: &str) -> String {
        self.unique(ascii(name).to_upper_camel_case(), "Name")
    }

    fn unique(&mut self, mut base: String, filler: &str) -> String {
        if !base.starts_with(|first: char| first.is_ascii_alphabetic()) {
            base.insert_str(0, filler);
        }
        // syn leaves the 2024 edition's keyword to its callers.
        if base == "gen" || syn::parse_str::<syn::Ident>(&base).is_err() {
            base.push('0');
        }
        let uses = self.uses.entry(base.clone()).or_default();
        loop {
            *uses += 1;
            let name = if *uses == 1 { base.clone() } else { format!("{base}{uses}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

fn ascii(name: &str) -> String {
    name.chars().take(100).map(|character| if character.is_ascii_alphanumeric() { character } else { ' ' }).collect()
}
