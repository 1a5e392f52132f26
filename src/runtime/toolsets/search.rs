//! Ranks tools for a request in English or Chinese, by BM25.

use std::collections::HashMap;

#[derive(Default)]
pub struct Index {
    /// For each term, the documents that hold it, each with its weighted count.
    postings: HashMap<String, Vec<(usize, f32)>>,
    lengths: Vec<f32>,
}

impl Index {
    /// A document is some texts, each with a weight.
    pub fn add(&mut self, fields: &[(&str, f32)]) {
        let (document, mut length) = (self.lengths.len(), 0.0);
        for (text, weight) in fields {
            for term in terms(text) {
                length += weight;
                match self.postings.entry(term).or_default() {
                    postings if postings.last().is_some_and(|(last, _)| *last == document) => {
                        postings.last_mut().unwrap().1 += weight
                    }
                    postings => postings.push((document, *weight)),
                }
            }
        }
        self.lengths.push(length);
    }

    /// A score for each document, in the order of their adding. Zero means no term in common.
    pub fn scores(&self, query: &str) -> Vec<f32> {
        const SATURATION: f32 = 1.2;
        const LENGTH_PENALTY: f32 = 0.75;
        let count = self.lengths.len() as f32;
        let usual_length = self.lengths.iter().sum::<f32>() / count;
        let mut scores = vec![0.0; self.lengths.len()];
        for postings in terms(query)
            .into_iter()
            .collect::<indexmap::IndexSet<_>>()
            .iter()
            .filter_map(|term| self.postings.get(term))
        {
            let rarity = ((count + 1.0) / (postings.len() as f32 + 0.5)).ln();
            for (document, weight) in postings {
                let relative_length = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * self.lengths[*document] / usual_length;
                scores[*document] += rarity * weight / (weight + SATURATION * relative_length);
            }
        }
        scores
    }
}

/// Words in lower case. Chinese has no spaces, so there each character and each pair is a term.
fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for run in text.split(|character: char| !character.is_alphanumeric()) {
        let characters: Vec<char> = run.chars().collect();
        for part in characters.chunk_by(|a, b| is_han(*a) == is_han(*b) && !(a.is_lowercase() && b.is_uppercase())) {
            if is_han(part[0]) {
                terms.extend(part.windows(1).chain(part.windows(2)).map(String::from_iter));
            } else {
                terms.push(String::from_iter(part).to_lowercase());
            }
        }
    }
    terms
}

fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}')
}
