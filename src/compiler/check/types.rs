//! From the fields of the syntax to types.
//!
//! An object or union gets its id at once and its body later, from a queue. So types may refer to each other in any
//! order and to any depth.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::Value;

use super::limits::{self, Patterns};
use super::values::{Strictness, Values};
use super::{graph, params};
use crate::diagnostics::{Report, Span};
use crate::ir::{Body, Definition, Field, Kind, Place, Type, TypeId, Types};
use crate::names::Names;
use crate::syntax::{self, FieldDetails, Literal, Spec};
use crate::yaml::Node;

const BUILT_IN: [&str; 7] = ["string", "integer", "number", "boolean", "array", "json", "file"];
/// How deeply arrays, maps and aliases for them may be nested.
const MAX_LAYERS: usize = 16;

/// Where a field stands, which decides the keys that it may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Parameter,
    ItemOfParameter,
    Member,
    Named,
    /// `items`, `values`, one of `anyOf`, or `returns`.
    Bare,
}

enum Named {
    /// The type is being lowered. Once it turns out to contain itself, this holds the union that stands for it.
    InProgress(Option<TypeId>),
    Done(Type),
}

pub struct Lowering<'a> {
    pub report: &'a Report<'a>,
    patterns: &'a Patterns<'a>,
    declared: &'a IndexMap<String, syntax::Field>,
    declared_at: &'a Node,
    named: HashMap<&'a str, Named>,
    types: Types,
    names: Names<'a>,
    bodies: VecDeque<(TypeId, &'a FieldDetails, &'a Node)>,
    defaults: Vec<(Type, &'a Node)>,
    depth: usize,
    /// Whether the body that is being lowered is that of a shared type.
    is_in_shared_body: bool,
}

impl<'a> Lowering<'a> {
    pub fn new(spec: &'a Spec, at: &'a Node, patterns: &'a Patterns<'a>) -> Self {
        let (named, types, names, bodies, defaults) = Default::default();
        let (report, declared) = (patterns.report, &spec.types);
        let mut lowering = Self {
            report,
            patterns,
            declared,
            declared_at: at,
            named,
            types,
            names,
            bodies,
            defaults,
            depth: 0,
            is_in_shared_body: false,
        };
        for name in declared.keys() {
            if BUILT_IN.contains(&name.as_str()) {
                report.error(at.get(name).key, format!("`{name}` is a built-in type"), "choose another name");
            }
            lowering.declared_type(name, at.get(name).key);
        }
        lowering
    }

    /// `arguments` are the objects that hold the tools' parameters.
    pub fn finish(mut self, arguments: impl Iterator<Item = TypeId> + Clone) -> Types {
        while let Some((id, details, at)) = self.bodies.pop_front() {
            self.is_in_shared_body = self.types[id].is_shared;
            self.types.0[id].body = self.body(&self.types[id].label.clone(), details, at);
        }
        graph::analyse(&mut self.types, arguments.clone(), self.report);
        for id in self.types.reachable(arguments, Definition::offered_parts) {
            self.types[id].offered().for_each(|field| params::check_name(field, self.report));
        }
        let values = Values { types: &self.types, patterns: self.patterns };
        for (ty, at) in &self.defaults {
            let Some(default) = &ty.default else { continue };
            values.check(default, ty, Strictness::Argument, at);
            if values.fills_secret(0, default, ty) {
                self.report.error(at.key, "a secret cannot have a default", "the schema would show it");
            }
        }
        self.types
    }

    /// `label` is the name for any type that the field defines inline.
    pub fn field(&mut self, field: &'a syntax::Field, at: &'a Node, label: &str, position: Position) -> Type {
        let details = match field {
            syntax::Field::Name(name) => return self.by_name(name, at.span, position),
            syntax::Field::Detailed(details) => details,
        };
        self.refuse_misplaced(details, at, position);
        let known = self.types.0.len();
        let mut ty = self.form(details, at, label, position);
        if let Some(defined) = self.types.0[known..].last_mut().filter(|defined| defined.label == label) {
            defined.description.clone_from(&details.description);
        }
        limits::add(&mut ty, details, at, self.patterns);
        ty.optional |= details.optional;
        ty.nullable |= details.nullable;
        ty.secret |= details.secret;
        ty.personal |= details.personal;
        ty.read_only |= details.read_only;
        ty.description = details.description.as_deref().map(|text| text.trim().into()).or(ty.description);
        ty.default = details.default.as_ref().map(|default| json(default).into()).or(ty.default);
        if ty.default.is_some() {
            self.defaults.push((ty.clone(), at.get("default")));
        }
        ty
    }

    /// The type of a variable of expressions.
    pub fn define_variable(&mut self, label: &str, fields: IndexMap<String, Field>, is_logged: bool) -> Type {
        let id = self.define(&format!("variable {label}"), Span::default(), Body::Object { fields, open: false });
        self.types.0[id].is_logged = is_logged;
        Kind::Object(id).into()
    }

    pub fn definition(&self, id: TypeId) -> &Definition {
        &self.types[id]
    }

    pub fn define(&mut self, label: &str, span: Span, body: Body) -> TypeId {
        let (label, name) = (label.into(), self.names.ascii(label));
        self.types.0.push(Definition {
            label,
            name,
            description: None,
            is_logged: false,
            is_shared: self.depth > 0 || self.is_in_shared_body,
            span,
            body,
            key: None,
            is_recursive: false,
            is_secret: false,
            holds_secret: false,
            is_personal: false,
            holds_personal: false,
        });
        self.types.0.len() - 1
    }

    fn form(&mut self, details: &'a FieldDetails, at: &'a Node, label: &str, position: Position) -> Type {
        let stated = details.r#type.as_deref();
        let forms = [
            ("type", stated.is_some_and(|name| name != "array" || details.items.is_none()) && details.r#enum.is_none()),
            ("enum", details.r#enum.is_some()),
            ("items", details.items.is_some()),
            ("values", details.values.is_some()),
            ("anyOf", details.any_of.is_some()),
            ("fields", details.fields.is_some()),
        ];
        let mut given = forms.iter().filter(|(_, is_given)| *is_given).map(|(key, _)| *key);
        if let (Some(first), Some(second)) = (given.next(), given.next()) {
            let message = format!("`{first}` and `{second}` each say what the type is");
            return self.refuse(at.get(first).key, message, format!("remove `{first}`"));
        }
        if let Some(members) = &details.r#enum {
            self.enumeration(members, stated, at, label)
        } else if let Some(items) = &details.items {
            let position = if position == Position::Parameter { Position::ItemOfParameter } else { Position::Bare };
            self.layer(Kind::Array, items, at.get("items"), label, position)
        } else if let Some(values) = &details.values {
            self.layer(Kind::Map, values, at.get("values"), label, Position::Bare)
        } else if details.any_of.as_ref().is_some_and(Vec::is_empty) {
            self.refuse(at.get("anyOf").key, "`anyOf` is empty".into(), "list the types that it may have".into())
        } else if details.any_of.is_some() || details.fields.is_some() {
            let id = self.define(label, at.key, Body::Union(Vec::new()));
            self.types.0[id].key =
                details.key.clone().filter(|_| details.fields.is_some()).map(|key| (key, at.get("key").span));
            self.bodies.push_back((id, details, at));
            if details.fields.is_some() { Kind::Object(id) } else { Kind::Union(id) }.into()
        } else if let Some(name) = stated {
            self.by_name(name, at.get("type").span, position)
        } else {
            self.refuse(at.key, "this has no type".into(), "add `type`, `enum`, `fields`, `values` or `anyOf`".into())
        }
    }

    fn layer(
        &mut self,
        kind: fn(Rc<Type>) -> Kind,
        of: &'a syntax::Field,
        at: &'a Node,
        label: &str,
        position: Position,
    ) -> Type {
        let element = self.field(of, at, &format!("{label} item"), position);
        if element.layers().count() > MAX_LAYERS {
            return self.refuse_depth(at.key);
        }
        kind(Type { optional: false, default: None, read_only: false, ..element }.into()).into()
    }

    fn by_name(&mut self, name: &str, at: Span, position: Position) -> Type {
        let hint = match name {
            "string" => return Kind::String.into(),
            "integer" => return Kind::Integer.into(),
            "number" => return Kind::Number.into(),
            "boolean" => return Kind::Boolean.into(),
            "json" => return Kind::Json.into(),
            "file" if matches!(position, Position::Parameter | Position::ItemOfParameter) => return Kind::File.into(),
            "file" => return self.refuse(at, "a file can only be a parameter".into(), "or the `items` of one".into()),
            "array" => {
                return self.refuse(
                    at,
                    "an array needs `items`".into(),
                    "write `{ type: array, items: string }`".into(),
                );
            }
            _ if self.declared.contains_key(name) => return self.declared_type(name, at),
            _ if self.declared_at.get(name).is_refused() => return Type::default(),
            "object" => "an object has `fields`, a map has `values`, and `json` is anything".into(),
            "int" | "long" => "did you mean `integer`?".into(),
            "float" | "double" => "did you mean `number`?".into(),
            "bool" => "did you mean `boolean`?".into(),
            _ => self.report.suggestion(name, BUILT_IN.into_iter().chain(self.declared.keys().map(String::as_str))),
        };
        self.refuse(at, format!("unknown type `{name}`"), hint)
    }

    fn declared_type(&mut self, name: &str, used_at: Span) -> Type {
        let Some((name, field)) = self.declared.get_key_value(name) else { return Type::default() };
        let at = self.declared_at.get(name);
        match self.named.get(name.as_str()) {
            Some(Named::Done(ty)) => return ty.clone(),
            Some(Named::InProgress(Some(id))) => return Kind::Union(*id).into(),
            // A recursive array or map needs a definition to refer to, so it becomes a union with one alternative.
            Some(Named::InProgress(None)) => {
                let id = self.define(name, at.key, Body::Union(Vec::new()));
                self.named.insert(name, Named::InProgress(Some(id)));
                return Kind::Union(id).into();
            }
            None if self.depth > MAX_LAYERS => return self.refuse_depth(used_at),
            None => {}
        }
        self.named.insert(name, Named::InProgress(None));
        self.depth += 1;
        let mut ty = self.field(field, at, name, Position::Named);
        self.depth -= 1;
        if let Some(&Named::InProgress(Some(id))) = self.named.get(name.as_str()) {
            self.types.0[id].body = Body::Union(vec![Type { optional: false, default: None, ..ty.clone() }]);
            ty = Type { kind: Kind::Union(id), limits: Vec::new(), ..ty };
        }
        self.named.insert(name, Named::Done(ty.clone()));
        ty
    }

    fn enumeration(&mut self, members: &[Literal], stated: Option<&str>, at: &Node, label: &str) -> Type {
        let members: Rc<[Value]> = members.iter().map(json).collect();
        let kind_of = |member: &Value| match member {
            Value::String(_) => Some("string"),
            Value::Bool(_) => Some("boolean"),
            _ => (member.is_i64() || member.is_u64()).then_some("integer"),
        };
        let Some(kind) = members.first().map(kind_of) else {
            return self.refuse(at.get("enum").key, "the enum has no members".into(), "list them".into());
        };
        let mut seen = HashSet::new();
        for (index, member) in members.iter().enumerate() {
            let span = at.get("enum").item(index).span;
            if kind.is_none() || kind_of(member) != kind {
                let message = "an enum's members are all strings, all integers or all booleans".into();
                return self.refuse(span, message, "put text in quotes; for null, add `nullable: true`".into());
            }
            if !seen.insert(member) {
                return self.refuse(span, format!("the member {member} is repeated"), "remove one".into());
            }
        }
        let kind = match (kind, stated.or(kind)) {
            (Some("string"), Some("string")) => Kind::Enum(self.define(label, at.key, Body::Enum(members.clone()))),
            (Some("boolean"), Some("boolean")) => Kind::Boolean,
            (Some("integer"), Some("integer" | "number")) => Kind::Integer,
            _ => {
                return self.refuse(
                    at.get("type").span,
                    "the enum's members are not of this type".into(),
                    "remove `type`".into(),
                );
            }
        };
        Type { members: Some(members), ..kind.into() }
    }

    fn body(&mut self, label: &str, details: &'a FieldDetails, at: &'a Node) -> Body {
        let Some(declared) = &details.fields else {
            let alternatives = details.any_of.iter().flatten().enumerate().map(|(index, field)| {
                let ty =
                    self.field(field, at.get("anyOf").item(index), &format!("{label} {}", index + 1), Position::Bare);
                Type { optional: false, default: None, read_only: false, ..ty }
            });
            return Body::Union(alternatives.collect());
        };
        let fields = declared.iter().map(|(name, field)| {
            let at = at.get("fields").get(name);
            let ty = self.field(field, at, &format!("{label}.{name}"), Position::Member);
            let wire = params::details(field).and_then(|details| details.wire.clone()).unwrap_or(name.clone());
            (
                name.clone(),
                Field { name: name.clone(), wire, span: at.key, place: Place::Nested, style: Default::default(), ty },
            )
        });
        let fields: IndexMap<_, _> = fields.collect();
        params::refuse_shared_wire_names(fields.values(), self.report);
        Body::Object { fields, open: details.open }
    }

    fn refuse_misplaced(&self, details: &FieldDetails, at: &Node, position: Position) {
        let is_parameter = position == Position::Parameter;
        let is_field = is_parameter || position == Position::Member;
        let rules: [(&[&str], bool, &str); 5] = [
            (
                &["in", "explode", "separator", "spread", "contentType", "slashes", "whole", "value"],
                is_parameter,
                "parameters",
            ),
            (&["wire"], is_field, "parameters and fields"),
            (&["optional", "default"], is_field || position == Position::Named, "parameters, fields and named types"),
            (&["readOnly"], matches!(position, Position::Member | Position::Named), "fields and named types"),
            (&["open", "key"], details.fields.is_some(), "objects with `fields`"),
        ];
        for (keys, _, positions) in rules.iter().filter(|(_, is_allowed, _)| !is_allowed) {
            for (key, node) in keys.iter().filter_map(|key| Some((key, at.find(key)?))) {
                self.report.error(node.key, format!("`{key}` applies only to {positions}"), "remove it");
            }
        }
    }

    fn refuse_depth(&self, at: Span) -> Type {
        let message = format!("arrays, maps and names for them are nested more than {MAX_LAYERS} deep");
        self.refuse(at, message, "use `json` for the inner part".into())
    }

    fn refuse(&self, at: Span, message: String, hint: String) -> Type {
        self.report.error(at, message, hint);
        Type::default()
    }
}

/// It cannot fail: the form check has let only text through as keys, and only finite numbers.
pub fn json(literal: &impl serde::Serialize) -> Value {
    serde_json::to_value(literal).unwrap_or_default()
}
