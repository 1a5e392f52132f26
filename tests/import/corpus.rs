//! Holds the importer to its promises on a folder of real documents:
//! `OPENAPI_CORPUS=DIR cargo test --test import corpus -- --ignored --nocapture`

use std::collections::HashMap;
use std::fs;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Desk;
use crate::support::{self, Server};

#[test]
#[ignore = "needs a folder of OpenAPI documents in OPENAPI_CORPUS"]
fn every_document_becomes_a_server_with_portable_schemas() {
    let folder = fs::canonicalize(std::env::var("OPENAPI_CORPUS").unwrap()).unwrap();
    let mut documents: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    documents
        .retain(|path| path.extension().is_some_and(|end| ["json", "yaml", "yml"].iter().any(|known| end == *known)));
    assert!(!documents.is_empty());
    for path in documents {
        let imported = Desk::new().import(path.to_str().unwrap(), &[]);
        let listing =
            Server::new(support::build(&imported.text)).run(&["tools", "--json", "--toolsets", "all"]).succeeded();
        let tools: Vec<Value> = serde_json::from_str(&listing).unwrap();
        let operations = count_operations(&serde_yaml::from_slice(&fs::read(&path).unwrap()).unwrap());
        println!("{}: {} tools from {operations} operations", path.display(), tools.len());
        assert!(tools.len() * 100 >= operations * 99);
        for tool in &tools {
            let schema = &tool["inputSchema"];
            assert!(is_portable_name(tool["name"].as_str().unwrap()) && schema["type"] == "object", "{}", tool["name"]);
            assert!(["oneOf", "anyOf", "allOf", "if"].iter().all(|key| schema[key].is_null()), "{}", tool["name"]);
            assert_portable(schema);
        }
    }
}

#[derive(Deserialize)]
struct Outline {
    paths: HashMap<String, HashMap<String, IgnoredAny>>,
}

fn count_operations(document: &Outline) -> usize {
    let methods = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
    document.paths.values().flat_map(HashMap::keys).filter(|key| methods.contains(&key.as_str())).count()
}

fn assert_portable(schema: &Value) {
    let members = |key: &str| schema[key].as_object().into_iter().flatten();
    let is_array = schema["type"] == "array" || schema["type"][0] == "array";
    assert!(!is_array || schema["items"].is_object(), "{schema}");
    assert!(members("properties").all(|(name, _)| is_portable_name(name)), "{schema}");
    let named = members("properties").chain(members("$defs")).map(|(_, inner)| inner);
    let single = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
    named.chain(single).chain(schema["anyOf"].as_array().into_iter().flatten()).for_each(assert_portable);
}

fn is_portable_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}
