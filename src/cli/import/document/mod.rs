//! An OpenAPI document with the local files that it refers to. Nothing here touches the network.

mod parse;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use toolspec_model::text::{excerpt, plain};

/// A chain of `$ref`s that is longer counts as a cycle.
pub const MAX_HOPS: usize = 64;

pub struct Document {
    /// By their path from the main file's folder, which is how every `$ref` names them. The main file is "".
    files: HashMap<String, Value>,
    /// The real path of each but the main file, in the order of reading.
    pub other_files: Vec<PathBuf>,
    /// By the address of a schema, the names of the schemas that extend it through `allOf`.
    children: HashMap<usize, Vec<String>>,
}

struct Cycle;

impl Document {
    pub fn load(path: &Path, also_readable: &[PathBuf]) -> Result<Self> {
        let reading = || format!("cannot read {}", path.display());
        let mut budget = parse::Budget::default();
        let root = parse::read(path, &mut budget).with_context(reading)?;
        check_version(&root).with_context(reading)?;

        let main = path.canonicalize().with_context(reading)?;
        let mut links = Links { readable: readable(&main, also_readable)?, main, ..Links::default() };
        let mut document = Self { files: HashMap::new(), other_files: Vec::new(), children: HashMap::new() };
        document.files.insert(String::new(), links.rewritten(root, "")?);
        let mut next = 0;
        while let Some((name, needed)) = links.files.get_index(next).cloned() {
            next += 1;
            if document.files.contains_key(&name) {
                continue;
            }
            let path = links.folder().join(&name);
            match parse::read(&path, &mut budget) {
                Ok(value) => {
                    document.files.insert(name.clone(), links.rewritten(value, &name)?);
                    document.other_files.push(path);
                }
                Err(error) if needed => return Err(error.context(format!("cannot read {name}, which a $ref names"))),
                Err(_) => {}
            }
        }
        for reference in &links.references {
            if document.last_target(reference, &mut 0).is_err() {
                bail!(
                    "the $ref `{}` is a reference cycle: it only ever leads to another $ref",
                    excerpt(reference, 200)
                );
            }
        }
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for (name, schema) in document.entries(document.components("definitions", "schemas")) {
            for parent in items(&schema["allOf"]).iter().filter(|part| reference(part).is_some()) {
                children.entry(std::ptr::from_ref(document.follow(parent)).addr()).or_default().push(name.into());
            }
        }
        Ok(Self { children, ..document })
    }

    pub fn children_of(&self, schema: &Value) -> impl Iterator<Item = &Value> {
        let names = self.children.get(&std::ptr::from_ref(schema).addr()).into_iter().flatten();
        names.map(|name| &self.components("definitions", "schemas")[name])
    }

    pub fn root(&self) -> &Value {
        &self.files[""]
    }

    pub fn is_swagger(&self) -> bool {
        self.root().get("openapi").is_none()
    }

    /// What one `$ref` names, which may be another.
    pub fn target(&self, reference: &str) -> Option<&Value> {
        self.locate(reference, &mut 0).ok().flatten()
    }

    /// The value that `value` stands for. A `$ref` that leads nowhere is given back as it is.
    pub fn follow<'a>(&'a self, value: &'a Value) -> &'a Value {
        reference(value).and_then(|name| self.last_target(name, &mut 0).ok().flatten()).unwrap_or(value)
    }

    /// The members of a map, each followed.
    pub fn entries<'a>(&'a self, map: &'a Value) -> impl Iterator<Item = (&'a str, &'a Value)> {
        members(self.follow(map)).map(|(key, value)| (key, self.follow(value)))
    }

    /// A section of reusable definitions, under its Swagger name or its name in `components`.
    pub fn components(&self, swagger: &str, openapi: &str) -> &Value {
        let root = self.root();
        self.follow(if self.is_swagger() { &root[swagger] } else { &self.follow(&root["components"])[openapi] })
    }

    fn last_target(&self, name: &str, hops: &mut usize) -> Result<Option<&Value>, Cycle> {
        let target = self.locate(name, hops)?;
        target.and_then(reference).map_or(Ok(target), |next| self.last_target(next, hops))
    }

    fn locate(&self, name: &str, hops: &mut usize) -> Result<Option<&Value>, Cycle> {
        *hops += 1;
        if *hops > MAX_HOPS {
            return Err(Cycle);
        }
        let (file, pointer) = name.split_once('#').unwrap_or((name, ""));
        let mut found = self.files.get(file);
        for step in pointer.split('/').filter(|step| !step.is_empty()) {
            let Some(parent) = found else { break };
            let mut key = Cow::Borrowed(step);
            if step.contains(['%', '~']) {
                key = percent_decode_str(step).decode_utf8_lossy().replace("~1", "/").replace("~0", "~").into();
            }
            found = child(parent, &key);
            // A whole section may be a `$ref` to another file.
            if let (None, Some(next)) = (found, reference(parent)) {
                found = self.last_target(next, hops)?.and_then(|parent| child(parent, &key));
            }
        }
        Ok(found)
    }
}

fn child<'a>(parent: &'a Value, key: &str) -> Option<&'a Value> {
    member(parent, key).or_else(|| parent.get(key.parse::<usize>().ok()?))
}

/// Most maps of a document are so small that comparing their keys is quicker than hashing one.
pub fn member<'a>(map: &'a Value, key: &str) -> Option<&'a Value> {
    let map = map.as_object()?;
    if map.len() > 8 { map.get(key) } else { map.iter().find(|(known, _)| *known == key).map(|(_, value)| value) }
}

pub fn reference(value: &Value) -> Option<&str> {
    member(value, "$ref")?.as_str()
}

/// Nothing if `list` is no list: documents in the wild hold the wrong kind of value in every place.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn members(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// A scalar as text, since YAML makes a number of a name such as `404`. Empty for anything else.
pub fn text(value: &Value) -> &str {
    match value {
        Value::String(text) => text,
        Value::Number(number) => number.as_str(),
        Value::Bool(true) => "true",
        Value::Bool(false) => "false",
        _ => "",
    }
}

pub fn is_true(value: &Value) -> bool {
    text(value) == "true"
}

fn check_version(root: &Value) -> Result<()> {
    let Some(version) = root.get("openapi").or_else(|| root.get("swagger")) else {
        bail!("it has no `openapi` or `swagger` key, so it is not a Swagger 2.0 or OpenAPI 3 document");
    };
    let version = plain(version);
    let known: &[&str] = if root.get("openapi").is_some() { &["3.0", "3.1", "3.2"] } else { &["2.0"] };
    ensure!(
        known.iter().any(|known| format!("{version}.0.").starts_with(&format!("{known}."))),
        "its version is {}; only Swagger 2.0 and OpenAPI 3.0 to 3.2 can be imported",
        excerpt(&version, 20)
    );
    Ok(())
}

/// Others wrote the document, and whatever it refers to may end up in the spec, and from there with a model.
fn readable(main: &Path, named: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::from_iter(main.parent().map(Path::to_owned));
    paths.extend(Path::new(".").canonicalize());
    for path in named {
        paths.push(
            path.canonicalize().with_context(|| format!("cannot read {}, which --allow-read names", path.display()))?,
        );
    }
    Ok(paths)
}

/// Finds the files that `$ref`s name, and gives each one name wherever it is named from.
#[derive(Default)]
struct Links {
    main: PathBuf,
    /// The files and folders that a `$ref` may lead to, with symbolic links resolved.
    readable: Vec<PathBuf>,
    /// With whether the import needs it. Examples, prose and extensions are often in files that were not shipped.
    files: IndexSet<(String, bool)>,
    references: IndexSet<String>,
}

impl Links {
    fn folder(&self) -> &Path {
        self.main.parent().unwrap_or(&self.main)
    }

    fn rewritten(&mut self, mut value: Value, file: &str) -> Result<Value> {
        self.rewrite(&mut value, file, true)?;
        Ok(value)
    }

    fn rewrite(&mut self, value: &mut Value, file: &str, needed: bool) -> Result<()> {
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.rewrite(item, file, needed)),
            Value::Object(map) => map.iter_mut().try_for_each(|(key, value)| match value {
                Value::String(name) if key == "$ref" => self.link(name, file, needed),
                _ => {
                    let aside = key.starts_with("x-") || ["example", "examples", "description"].contains(&key.as_str());
                    self.rewrite(value, file, needed && !aside)
                }
            }),
            _ => Ok(()),
        }
    }

    fn link(&mut self, name: &mut String, from: &str, needed: bool) -> Result<()> {
        let (file, pointer) = name.split_once('#').unwrap_or((name, ""));
        if file.starts_with("//") || url::Url::parse(file).is_ok() {
            return Ok(());
        }
        let file = if file.is_empty() { Some(from.to_owned()) } else { self.file_name(file, from, needed)? };
        let Some(file) = file else { return Ok(()) };
        *name = format!("{file}#{pointer}");
        self.files.insert((file, needed));
        if needed {
            self.references.insert(name.clone());
        }
        Ok(())
    }

    fn file_name(&self, written: &str, from: &str, needed: bool) -> Result<Option<String>> {
        let relative = percent_decode_str(written).decode_utf8_lossy().replace('\\', "/");
        let beside = Path::new(from).parent().unwrap_or(Path::new(""));
        let path = beside.join(relative);
        match self.folder().join(&path).canonicalize() {
            Ok(path) if !self.readable.iter().any(|allowed| path.starts_with(allowed)) => {
                ensure!(
                    !needed,
                    "a $ref leads to {}, outside the document's folder and the working folder. \
                     To let import read it, name it or its folder with --allow-read",
                    path.display()
                );
                Ok(None)
            }
            Ok(path) if path == self.main => Ok(Some(String::new())),
            Ok(path) if path == self.folder() => Ok(Some(".".into())),
            Ok(path) => Ok(Some(path.strip_prefix(self.folder()).unwrap_or(&path).to_string_lossy().into_owned())),
            Err(error) if needed => Err(error).context(format!("cannot read {}, which a $ref names", path.display())),
            Err(_) => Ok(None),
        }
    }
}
