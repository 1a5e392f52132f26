//! A merged view of a schema that is spread over `$ref` and `allOf`.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;
use toolspec_model::text::is_among;

use crate::import::document::{Document, is_true, items, member, members, reference, text};

/// More than any real schema is made of.
const MAX_PARTS: usize = 256;

/// Keywords that change which values fit. A `$ref` with none of these beside it is just a use of its target.
const SHAPING: [&str; 17] = [
    "properties",
    "additionalProperties",
    "required",
    "items",
    "enum",
    "const",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "not",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
}

pub enum Form<'a> {
    /// One of these types. An empty list allows any value.
    Kinds(Vec<Kind>),
    /// One of these schemas.
    Union(Vec<&'a Value>),
}

/// Schemas that all apply to one value.
pub type Sources<'a> = Vec<&'a Value>;

#[derive(Default)]
pub struct Property<'a> {
    /// The property's schemas. There are several if the variants of a union each define it.
    pub alternatives: Vec<Sources<'a>>,
    pub required: bool,
    /// Whether it is a secret, though its own name and schema do not say so.
    pub is_password: bool,
}

pub struct Schema<'a> {
    document: &'a Document,
    /// The parts of the schema, each with whether a `$ref` led to it.
    parts: Vec<(&'a Value, bool)>,
    /// The `$ref`s that are written right here, and their targets.
    pub bases: Vec<(&'a str, &'a Value)>,
    /// The members of each `oneOf` and `anyOf`, less null, with that keyword.
    unions: Vec<(&'static str, Vec<&'a Value>)>,
    pub unresolved: Option<&'a str>,
    pub cut_short: bool,
    nullable: bool,
    refined: bool,
}

impl<'a> Schema<'a> {
    pub fn of(document: &'a Document, sources: &[&'a Value]) -> Self {
        let (parts, bases, unions) = Default::default();
        let (cut_short, nullable, refined) = Default::default();
        let mut schema = Self { document, parts, bases, unions, unresolved: None, cut_short, nullable, refined };
        sources.iter().for_each(|source| schema.add(source, false));
        // If this schema extends a parent that lists it as a variant, the variant is already chosen, so drop that
        // union.
        let mut unions = std::mem::take(&mut schema.unions);
        unions.retain(|(_, variants)| !variants.iter().any(|variant| schema.has_part(document.follow(variant))));
        Self { unions, ..schema }
    }

    fn has_part(&self, value: &Value) -> bool {
        self.parts.iter().any(|(part, _)| std::ptr::eq(*part, value))
    }

    fn add(&mut self, part: &'a Value, referred: bool) {
        if !part.is_object() || self.has_part(part) {
            return;
        }
        if self.parts.len() == MAX_PARTS {
            self.cut_short = true;
            return;
        }
        self.parts.push((part, referred));
        self.refined |= !referred && members(part).any(|(key, _)| SHAPING.contains(&key));
        if let Some(name) = reference(part) {
            match self.document.target(name) {
                Some(target) => {
                    if !referred {
                        self.bases.push((name, target));
                    }
                    self.add(target, true);
                }
                None => self.unresolved = Some(name),
            }
        }
        let list = |keyword| member(part, keyword).map(items).unwrap_or_default();
        list("allOf").iter().for_each(|member| self.add(member, referred));
        for keyword in ["oneOf", "anyOf"] {
            let all = list(keyword);
            let variants: Vec<_> = all.iter().filter(|variant| !is_null(self.document.follow(variant))).collect();
            self.nullable |= variants.len() < all.len();
            match (&variants[..], any_text(&variants)) {
                ([], _) => {}
                (&[only], _) | (_, Some(only)) => self.add(only, referred),
                _ => {
                    self.refined |= !referred;
                    self.unions.push((keyword, variants));
                }
            }
        }
    }

    /// The `$ref`, if the schema is only a reference with perhaps a description and flags.
    pub fn alias(&self) -> Option<(&'a str, &'a Value)> {
        let first = *self.bases.first()?;
        (!self.refined && self.bases.iter().all(|(_, target)| std::ptr::eq(*target, first.1))).then_some(first)
    }

    /// Each value of a keyword.
    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |(part, _)| member(part, keyword))
    }

    /// The nearest value of a keyword, or null.
    pub fn get(&self, keyword: &str) -> &'a Value {
        self.own(keyword).or_else(|| self.all(keyword).next()).unwrap_or(&Value::Null)
    }

    /// A keyword that is written here, not in the target of a `$ref`.
    pub fn own(&self, keyword: &str) -> Option<&'a Value> {
        self.parts.iter().filter(|(_, referred)| !referred).find_map(|(part, _)| member(part, keyword))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.all(keyword).next().is_some()
    }

    pub fn flag(&self, keyword: &str) -> bool {
        is_true(self.get(keyword))
    }

    pub fn format(&self) -> &'a str {
        text(self.get("format"))
    }

    pub fn is_nullable(&self) -> bool {
        self.nullable
            || self.flag("nullable")
            || self.flag("x-nullable")
            || items(self.get("type")).iter().any(names_null)
            || !self.has("type") && items(self.get("enum")).iter().any(Value::is_null)
    }

    pub fn is_binary(&self) -> bool {
        let media = text(self.get("contentMediaType"));
        let bytes = !media.is_empty() && !media.contains("json") && !self.has("contentEncoding");
        bytes || text(self.get("type")) == "file" || ["binary", "file"].contains(&self.format())
    }

    /// A file, or a list of them.
    pub fn is_files(&self) -> bool {
        self.is_binary() || self.items().is_binary()
    }

    /// The first of its variants that is a file or a list of them.
    pub fn file_variant(&self) -> Option<Self> {
        self.variants().into_iter().find(Self::is_files)
    }

    pub fn holds_password(&self) -> bool {
        self.any_layer(|layer| layer.format() == "password")
    }

    /// Whether the schema, or its items, accept free text.
    pub fn holds_text(&self) -> bool {
        self.any_layer(|layer| {
            let kinds = layer.kinds();
            !layer.is_enum() && (kinds.contains(&Kind::String) || kinds.is_empty() && !layer.has_variants())
        })
    }

    /// Tests the schema and, at any depth, its variants, items and map values, but not its properties.
    fn any_layer(&self, test: impl Fn(&Self) -> bool) -> bool {
        let inner = |schema: &Self| -> Vec<&'a Value> {
            let keywords = ["items", "prefixItems", "additionalProperties"];
            let elements = keywords.into_iter().flat_map(|keyword| schema.all(keyword));
            let elements = elements.flat_map(|element| items(element).iter().chain([element]));
            let variants = schema.unions.iter().flat_map(|(_, variants)| variants.iter().copied());
            elements.chain(variants).filter(|layer| layer.is_object()).collect()
        };
        let (mut waiting, mut seen) = (inner(self), HashSet::new());
        while let Some(layer) = waiting.pop().filter(|_| seen.len() < MAX_PARTS) {
            if seen.insert(std::ptr::from_ref(layer)) {
                let schema = Self::of(self.document, &[layer]);
                if test(&schema) {
                    return true;
                }
                waiting.extend(inner(&schema));
            }
        }
        test(self)
    }

    pub fn has_file(&self) -> bool {
        let mut fields = self.declared().into_values().map(|sources| Self::of(self.document, &sources));
        fields.any(|field| field.is_files() || field.file_variant().is_some())
    }

    pub fn is_enum(&self) -> bool {
        self.has("const") || !items(self.get("enum")).is_empty()
    }

    pub fn has_variants(&self) -> bool {
        !self.unions.is_empty()
    }

    pub fn items(&self) -> Self {
        Self::of(self.document, &self.all("items").collect::<Vec<_>>())
    }

    /// The one type that it has, if it has just one.
    pub fn kind(&self) -> Option<Kind> {
        match self.form() {
            Form::Kinds(kinds) if kinds.len() == 1 => Some(kinds[0]),
            _ => None,
        }
    }

    /// The same, if that is neither a list, an object nor a file.
    pub fn scalar(&self) -> Option<Kind> {
        self.kind().filter(|kind| !matches!(kind, Kind::Array | Kind::Object) && !self.is_binary())
    }

    /// The properties, less those on whose kind the variants disagree.
    pub fn fields(&self) -> IndexMap<&'a str, Self> {
        let field = |(name, property): (&'a str, Property<'a>)| {
            let mut all = property.alternatives.iter().map(|sources| Self::of(self.document, sources));
            let first = all.next()?;
            all.all(|other| other.kind() == first.kind()).then_some((name, first))
        };
        self.properties().into_iter().filter_map(field).collect()
    }

    pub fn form(&self) -> Form<'a> {
        let kinds = self.kinds();
        let Some((keyword, variants)) = self.unions.first() else { return Form::Kinds(kinds) };
        if self.has_properties() || self.has("items") || self.is_enum() {
            return Form::Kinds(kinds);
        }
        let views: Vec<_> = variants.iter().map(|variant| Self::of(self.document, &[variant])).collect();
        if views.iter().any(|view| view.kinds().is_empty() && !view.has_variants()) {
            return Form::Kinds(kinds);
        }
        // Strict variants would refuse a mix of their fields, a discriminator that they do not declare, or extra keys.
        let mixed = *keyword == "anyOf" && !views.iter().any(|view| view.has("required"));
        let tag = self.get("discriminator")["propertyName"].as_str();
        let declares = |view: &Self, tag: &str| view.all("properties").any(|map| map.get(tag).is_some());
        let untagged = tag.is_some_and(|tag| !views.iter().all(|view| declares(view, tag)));
        if self.unions.len() > 1 || (mixed || untagged || self.invites_keys()) && views.iter().all(Self::has_properties)
        {
            return Form::Kinds(vec![Kind::Object]);
        }
        Form::Union(variants.clone())
    }

    fn has_properties(&self) -> bool {
        self.all("properties").any(|map| members(map).next().is_some())
    }

    fn kinds(&self) -> Vec<Kind> {
        if self.format() == "int-or-string" || self.flag("x-kubernetes-int-or-string") {
            return vec![Kind::Integer, Kind::String];
        }
        let lists = self.all("type").map(|name| match name {
            Value::Array(names) => names.iter().filter_map(kind_named).collect(),
            name => Vec::from_iter(kind_named(name)),
        });
        let narrowest = lists.filter(|kinds| !kinds.is_empty()).min_by_key(|kinds| (kinds.len(), kinds[0] as u8));
        let mut kinds = narrowest.unwrap_or_else(|| self.implied_kinds());
        kinds.sort_by_key(|kind| *kind as u8);
        kinds.dedup();
        kinds
    }

    fn implied_kinds(&self) -> Vec<Kind> {
        let any = |keywords: &[&str]| keywords.iter().any(|keyword| self.has(keyword));
        if any(&["properties", "additionalProperties", "patternProperties"]) {
            vec![Kind::Object]
        } else if any(&["items", "prefixItems"]) {
            vec![Kind::Array]
        } else {
            self.all("const").chain(items(self.get("enum"))).filter_map(kind_of).collect()
        }
    }

    /// The properties, including those of variants, which are never required.
    pub fn properties(&self) -> IndexMap<&'a str, Property<'a>> {
        let mut properties: IndexMap<_, Property> = IndexMap::new();
        for (name, sources) in self.declared() {
            properties.entry(name).or_default().alternatives.push(sources);
        }
        let own = properties.len();
        for (name, sources) in self.variants().iter().flat_map(Self::declared) {
            let entry = properties.entry(name);
            if entry.index() >= own {
                entry.or_default().alternatives.push(sources);
            } else {
                entry.or_default().is_password |= Self::of(self.document, &sources).holds_password();
            }
        }
        if let Some(tag) = self.get("discriminator")["propertyName"].as_str() {
            properties.entry(tag).or_default();
        }
        for name in self.all("required").flat_map(items).map(text) {
            if let Some(property) = properties.get_mut(name) {
                property.required = true;
            }
        }
        properties
    }

    /// Required names that it does not declare.
    pub fn undeclared(&self, properties: &IndexMap<&str, Property>) -> Vec<&'a str> {
        self.all("required").flat_map(items).map(text).filter(|name| !properties.contains_key(name)).collect()
    }

    fn declared(&self) -> IndexMap<&'a str, Sources<'a>> {
        let mut declared: IndexMap<_, Sources> = IndexMap::new();
        for (name, schema) in self.all("properties").flat_map(|map| members(self.document.follow(map))) {
            if schema.is_object() || is_true(schema) || schema.is_null() {
                // A later part refines an earlier one, so it takes precedence.
                declared.entry(name).or_default().insert(0, schema);
            }
        }
        declared
    }

    /// The variants at any depth, including the `then` and `else` branches of `if`, and the subtypes.
    fn variants(&self) -> Vec<Self> {
        let direct = |schema: &Self| -> Vec<&'a Value> {
            let branches = schema.all("then").chain(schema.all("else"));
            schema.unions.iter().flat_map(|(_, variants)| variants.iter().copied()).chain(branches).collect()
        };
        let (mut waiting, mut found, mut seen) = (direct(self), Vec::new(), HashSet::new());
        if self.has_subtypes() {
            let mut family = Vec::from_iter(self.main_part());
            while let Some(parent) = family.pop().filter(|_| waiting.len() < MAX_PARTS) {
                let children = Vec::from_iter(self.document.children_of(parent));
                waiting.extend(&children);
                family.extend(children);
            }
        }
        let mut next = 0;
        while let Some(&variant) = waiting.get(next) {
            next += 1;
            if seen.insert(std::ptr::from_ref(self.document.follow(variant))) {
                let schema = Self::of(self.document, &[variant]);
                waiting.extend(direct(&schema));
                found.push(schema);
            }
        }
        found
    }

    /// Whether the schema explicitly allows unlisted keys. Saying nothing does not count, or no misspelt name would be
    /// caught.
    pub fn is_open(&self) -> bool {
        let invites = |schema: &Self| schema.invites_keys() || schema.unresolved.is_some();
        invites(self) || self.has_subtypes() || self.cut_short || self.variants().iter().any(invites)
    }

    pub fn invites_keys(&self) -> bool {
        let extra = self.get("additionalProperties");
        extra.is_object() || is_true(extra) || self.has("patternProperties")
    }

    /// A discriminator with no list of variants stands for whatever extends this schema.
    pub fn has_subtypes(&self) -> bool {
        !self.has_variants() && self.main_part().is_some_and(|part| part.get("discriminator").is_some())
    }

    fn main_part(&self) -> Option<&'a Value> {
        self.parts.iter().map(|(part, _)| *part).find(|part| reference(part).is_none())
    }

    /// The name of the schema that this one refers to. Empty if there is none.
    pub fn name(&self) -> &'a str {
        self.bases.first().map_or("", |(reference, _)| reference.rsplit('/').next().unwrap_or_default())
    }

    /// The values that the document gives as examples or as the default.
    pub fn samples(&self) -> impl Iterator<Item = &'a Value> {
        self.all("example").chain(self.all("examples").flat_map(items)).chain(self.all("default"))
    }
}

/// In a union such as that of a UUID and any text, the variant that makes the others needless.
fn any_text<'a>(variants: &[&'a Value]) -> Option<&'a Value> {
    let is_text = |variant: &Value| {
        variant["type"] == "string"
            && ["", "uuid", "uuid4"].contains(&text(&variant["format"]))
            && members(variant).all(|(key, _)| is_among(key, "type format title description"))
    };
    variants.iter().copied().find(|it| it.get("format").is_none()).filter(|_| variants.iter().all(|it| is_text(it)))
}

fn kind_named(name: &Value) -> Option<Kind> {
    Some(match text(name).to_ascii_lowercase().as_str() {
        "string" | "file" | "text" | "date" | "datetime" => Kind::String,
        "integer" | "int" | "long" => Kind::Integer,
        "number" | "float" | "double" => Kind::Number,
        "boolean" | "bool" => Kind::Boolean,
        "array" => Kind::Array,
        "object" => Kind::Object,
        _ => return None,
    })
}

fn kind_of(value: &Value) -> Option<Kind> {
    Some(match value {
        Value::Null => return None,
        Value::String(_) => Kind::String,
        Value::Number(number) if number.is_i64() => Kind::Integer,
        Value::Number(_) => Kind::Number,
        Value::Bool(_) => Kind::Boolean,
        Value::Array(_) => Kind::Array,
        Value::Object(_) => Kind::Object,
    })
}

/// YAML reads an unquoted `null` as the value, not the name.
fn names_null(name: &Value) -> bool {
    name.is_null() || name == "null"
}

fn is_null(schema: &Value) -> bool {
    let only_nullable =
        is_true(&schema["nullable"]) && members(schema).all(|(key, _)| ["nullable", "description"].contains(&key));
    only_nullable || schema.get("type").is_some_and(names_null) || items(&schema["enum"]) == [Value::Null]
}
