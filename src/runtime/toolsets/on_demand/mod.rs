//! The three small tools that stand in for all that are off.

mod find;
mod grant;
mod request;
mod statement;

use rmcp::model::Tool as Definition;
use serde_json::{Value, json};

use super::definition::define;
use crate::runtime::api::Hints;
use crate::runtime::arguments::{self, Argument, Dictionary, Field, Form};
use crate::runtime::call::{Call, Caller, Stop};
use crate::runtime::outcome::Violation;
use crate::runtime::server::Server;
use crate::runtime::text::{excerpt, one_line};

const FIND: &str = "find_tools";
const REQUEST: &str = "request_toolset";
const USE: &str = "use_tool";
pub const NAMES: [&str; 3] = [FIND, REQUEST, USE];

/// Some clients cut a description at 2,048 characters.
const TOOLSET_NAMES_LENGTH: usize = 1600;

/// `name` is one of [`NAMES`].
pub(in crate::runtime) async fn run(call: &Call, name: &str, arguments: &Value) -> Stop {
    let result = match name {
        FIND => find::find_tools(call, arguments).map(Stop::from),
        REQUEST => request::request_toolset(call, arguments).await.map(Stop::from),
        _ => use_tool(call, arguments).await,
    };
    result.unwrap_or_else(|stop| stop)
}

async fn use_tool(call: &Call, arguments: &Value) -> Result<Stop, Stop> {
    static FIELDS: &[Field] = &[Field::new("name"), Field { optional: true, ..Field::new("arguments") }];
    let (name, arguments): (String, Option<Dictionary<Value>>) = arguments::decode_with(arguments, |input| {
        let mut fields = input.fields(FIELDS);
        (fields.read(), fields.read())
    })?;
    let arguments = arguments.encode(Form::Model).unwrap_or_else(|| json!({}));
    call.run(&name, arguments).await.ok_or_else(|| {
        let nearest = call.server.catalog.nearest(&name, &call.server, &call.caller);
        unknown("unknown_tool", "name", format!("There is no tool {}.", one_line(&name)), nearest.as_deref())
    })
}

fn unknown(rule: &'static str, field: &str, error: String, nearest: Option<&str>) -> Stop {
    let fix = nearest.map_or("Look for it with find_tools.".into(), |name| format!("Did you mean {name}?"));
    vec![Violation::new(rule, error, fix).of(field)].into()
}

/// None if nothing is off for this caller.
pub fn definitions(server: &Server, caller: &Caller) -> Vec<Definition> {
    let names: Vec<&str> = server.catalog.off(server, caller).map(|toolset| &*toolset.name).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let find = format!(
        "Search the tools that are off, in English or Chinese. They are in these toolsets: {}.",
        excerpt(&names.join(", "), TOOLSET_NAMES_LENGTH)
    );
    let request = "Ask for a toolset that is off; a person may have to agree. Gives its tools' definitions, for \
                   use_tool. Once granted, call it again for more definitions. If declined, carry on without it.";
    let use_ = "Call a tool that request_toolset granted, or one that an `undo` names.";
    let use_schema = r#"{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},
        "required":["name"],"additionalProperties":false}"#;
    let hints =
        |read_only, destructive, open_world| Hints { read_only, destructive, idempotent: read_only, open_world };
    let read_only = server.is_read_only_for(caller);
    vec![
        define(FIND, find.into(), find::SCHEMA, &hints(true, false, false)),
        define(REQUEST, request.into(), request::SCHEMA, &hints(false, false, false)),
        define(USE, use_.into(), use_schema, &hints(read_only, !read_only, true)),
    ]
}
