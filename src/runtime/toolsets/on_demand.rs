//! The three small tools that stand in for all that are off.

use rmcp::model::Tool as Definition;
use serde_json::{Value, json};

use super::definition::define;
use super::gate::{CARRY_ON, declined};
use super::search::Index;
use super::{Members, Target, Toolset};
use crate::runtime::api::{Hints, Policy};
use crate::runtime::approval::question::{Phraser, WHOLE};
use crate::runtime::approval::words::fill;
use crate::runtime::approval::{Consent, Question};
use crate::runtime::arguments::{self, Argument, Dictionary, Field, Form, Input, Limit};
use crate::runtime::call::{Call, Caller, Stop};
use crate::runtime::outcome::{Outcome, Status, Violation};
use crate::runtime::server::Server;
use crate::runtime::store::audit::Subject;
use crate::runtime::store::grants::{Access, Decision, Grant};
use crate::runtime::store::requests::Kind;
use crate::runtime::store::{Approver, now};
use crate::runtime::text::{excerpt, nearest, one_line};
use crate::runtime::{json, mount};

pub const FIND: &str = "find_tools";
pub const REQUEST: &str = "request_toolset";
pub const USE: &str = "use_tool";
pub const NAMES: [&str; 3] = [FIND, REQUEST, USE];

const MATCHES_SHOWN: usize = 8;
/// Some clients cut a description at 2,048 characters.
const TOOLSET_NAMES_LENGTH: usize = 1600;

pub fn definitions(server: &Server, caller: &Caller) -> Vec<Definition> {
    let names: Vec<&str> = server.catalog.off(server, caller).map(|toolset| &*toolset.name).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let find = format!(
        "Search the tools that are off, in English or Chinese. They are in these toolsets: {}.",
        excerpt(&names.join(", "), TOOLSET_NAMES_LENGTH)
    );
    let request = "Ask for a toolset that is off; a person may have to agree. Gives its tools' definitions, for use_tool. \
                   Once granted, call it again for more definitions. If declined, carry on without it.";
    let request_schema = r#"{"type":"object","properties":{
        "name":{"type":"string","description":"The toolset"},
        "reason":{"type":"string","description":"Why the user's task needs it"},
        "callPreview":{"type":"string","description":"The first call you will make, with its arguments"},
        "riskHint":{"type":"string","description":"What could go wrong"},
        "tools":{"type":"array","items":{"type":"string"},"description":"The tools you need; default all"}},
        "required":["name","reason","callPreview"],"additionalProperties":false}"#;
    let find_schema = r#"{"type":"object","properties":{"query":{"type":"string","description":"What you want to do"}},
        "required":["query"],"additionalProperties":false}"#;
    let use_schema = r#"{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object"}},
        "required":["name"],"additionalProperties":false}"#;
    let hints =
        |read_only, destructive, open_world| Hints { read_only, destructive, idempotent: read_only, open_world };
    let read_only = server.is_read_only_for(caller);
    vec![
        define(FIND, find.into(), find_schema, &hints(true, false, false)),
        define(REQUEST, request.into(), request_schema, &hints(false, false, false)),
        define(
            USE,
            "Call a tool that request_toolset granted.".into(),
            use_schema,
            &hints(read_only, !read_only, true),
        ),
    ]
}

const SOME_TEXT: &[Limit] =
    &[Limit::Pattern { shown: r"\S, that is, not be blank", regex: r"\S" }, Limit::MaxLength(WHOLE)];

struct Find(String);
struct Use(String, Option<Dictionary<Value>>);
struct Wish {
    name: String,
    reason: String,
    call_preview: String,
    risk_hint: Option<String>,
    tools: Option<Vec<String>>,
}

static FIND_FIELDS: &[Field] = &[Field { limits: &[Limit::MaxLength(1000)], ..Field::new("query") }];
static USE_FIELDS: &[Field] = &[Field::new("name"), Field { optional: true, ..Field::new("arguments") }];
static WISH_FIELDS: &[Field] = &[
    Field::new("name"),
    Field { limits: SOME_TEXT, ..Field::new("reason") },
    Field { limits: SOME_TEXT, ..Field::new("callPreview") },
    Field { optional: true, limits: &[Limit::MaxLength(WHOLE)], ..Field::new("riskHint") },
    Field { optional: true, limits: &[Limit::MaxItems(200)], ..Field::new("tools") },
];

pub fn find_tools(call: &Call, arguments: &Value) -> Result<Outcome, Stop> {
    let Find(query) = arguments::decode_with(arguments, |input| Find(input.fields(FIND_FIELDS).read()))?;
    let (server, catalog) = (&call.server, &call.server.catalog);
    // A server that is off has not run, so its description stands for its tools.
    let documents = || {
        catalog.toolsets.iter().filter(|toolset| !toolset.on).flat_map(|toolset| match &toolset.members {
            Members::Spec(tools) => tools.iter().map(|tool| (toolset, Some(*tool))).collect(),
            Members::Mounted(_) => vec![(toolset, None)],
        })
    };
    let index = catalog.index.get_or_init(|| {
        let mut index = Index::default();
        for (toolset, tool) in documents() {
            match tool {
                Some(tool) => {
                    index.add(&[(tool.name, 3.0), (tool.title, 2.0), (tool.description, 1.0), (&toolset.name, 1.0)])
                }
                None => index.add(&[(&toolset.name, 3.0), (&toolset.group, 2.0), (&toolset.description, 2.0)]),
            }
        }
        index
    });
    let mut found: Vec<_> = index.scores(&query).into_iter().zip(documents()).collect();
    found.retain(|(score, (toolset, tool))| {
        let is_barred = tool.is_some_and(|tool| tool.write.is_some() && server.is_read_only_for(&call.caller));
        *score > 0.0 && call.caller.may_use(toolset) && !is_barred
    });
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let describe = |(_, (toolset, tool)): &(f32, (&Toolset, Option<&crate::runtime::api::Tool>))| match tool {
        Some(tool) => json!({
            "name": tool.name, "summary": summary(tool.description), "effect": tool.effect, "toolset": toolset.name, "policy": toolset.policy,
        }),
        None => {
            json!({ "name": format!("{}{}*", toolset.name, mount::SEPARATOR), "summary": summary(&toolset.description), "toolset": toolset.name, "policy": toolset.policy })
        }
    };
    let mut data = json!({ "tools": found.iter().take(MATCHES_SHOWN).map(describe).collect::<Vec<_>>() });
    if found.is_empty() {
        let toolsets = catalog.off(server, &call.caller);
        data["toolsets"] = toolsets
            .map(|it| json!({ "name": it.name, "summary": summary(&it.description), "policy": it.policy }))
            .collect();
    }
    Ok(Outcome { data: Some(data.to_string()), ..Outcome::new(Status::Ok) })
}

fn summary(description: &str) -> String {
    let line = description.trim().lines().next().unwrap_or_default();
    excerpt(line.split_inclusive('。').next().unwrap_or(line).split(". ").next().unwrap_or(line), 120).into()
}

pub fn unwrap_use(arguments: &Value) -> Result<(String, Value), Vec<Violation>> {
    let Use(name, arguments) = arguments::decode_with(arguments, |input: Input| {
        let mut fields = input.fields(USE_FIELDS);
        Use(fields.read(), fields.read())
    })?;
    Ok((name, arguments.encode(Form::Model).unwrap_or_else(|| json!({}))))
}

pub fn no_such_tool(call: &Call, name: &str) -> Stop {
    let near = call.server.catalog.nearest(name, &call.server, &call.caller);
    let fix = near.map_or("Look for it with find_tools.".into(), |near| format!("Did you mean {near}?"));
    vec![Violation::new("unknown_tool", format!("There is no tool {}.", one_line(name)), fix).of("name")].into()
}

pub async fn request_toolset(call: &Call, arguments: &Value) -> Result<Outcome, Stop> {
    let wish = arguments::decode_with(arguments, |input| {
        let mut fields = input.fields(WISH_FIELDS);
        Wish {
            name: fields.read(),
            reason: fields.read(),
            call_preview: fields.read(),
            risk_hint: fields.read(),
            tools: fields.read(),
        }
    })?;
    let toolsets: Vec<_> = call.server.catalog.toolsets.iter().filter(|toolset| call.caller.may_use(toolset)).collect();
    let Some(toolset) = toolsets.iter().find(|toolset| toolset.name == wish.name) else {
        let of_tool =
            call.server.catalog.toolset_of(&wish.name).filter(|it| call.caller.may_use(it)).map(|it| &*it.name);
        let near = of_tool.or_else(|| nearest(&wish.name, &toolsets.iter().map(|it| &*it.name).collect::<Vec<_>>()));
        let fix = near.map_or("Look for it with find_tools.".into(), |near| format!("Did you mean {near}?"));
        return Err(vec![
            Violation::new("unknown_toolset", format!("There is no toolset {}.", one_line(&wish.name)), fix).of("name"),
        ]
        .into());
    };
    if matches!(toolset.members, Members::Spec(_)) {
        wish.pick(&toolset.known_tools())?;
    }
    let access = if toolset.on { Access::All } else { obtain(call, toolset, &wish).await? };
    let mut tools = wish.pick(&toolset.tools().await.map_err(|cause| mount::not_started(&cause))?)?;
    let access = if call.server.is_read_only_for(&call.caller) { Access::Reads } else { access };
    let all = tools.len();
    tools.retain(|tool| access == Access::All || tool.is_read());
    Ok(present(call, toolset, access, &tools, all > tools.len()))
}

/// The access that the holder has, by an earlier grant, by the policy, or by a person's yes now.
async fn obtain(call: &Call, toolset: &Toolset, wish: &Wish) -> Result<Access, Stop> {
    let (store, holder) = (&call.server.store, &call.caller.holder);
    // A preview may spell out a password, and nothing marks it as one. So it is shown, but never stored, if the
    // toolset takes secrets.
    let masker = call.server.masker();
    let takes_secrets = matches!(&toolset.members, Members::Spec(tools) if tools.iter().flat_map(|tool| tool.params).any(|param| param.secret));
    let preview = if takes_secrets { tool_named_in(&wish.call_preview, toolset) } else { wish.call_preview.clone() };
    let said =
        json!({ "reason": wish.reason, "callPreview": preview, "riskHint": wish.risk_hint, "tools": wish.tools });
    let subject = Subject {
        digest: call.digest("grant", &json!([holder, toolset.name])),
        ..call.subject(&toolset.name, &said, &masker)
    };
    let consent = Consent { call, kind: Kind::Grant, subject: &subject, secrets: "" };
    let name_policy = |stop| match stop {
        Stop::Done(outcome) if outcome.status == Status::Declined => outcome.with("policy", toolset.policy).into(),
        other => other,
    };
    let mut just_answered = consent.returned().await.map_err(name_policy)?.is_some();
    loop {
        let lease = call.lease(&subject.digest).await?;
        let step = async {
            let grant = store.grant(holder, &toolset.name).await?;
            let access = grant.as_ref().map_or(Access::None, |grant| grant.access);
            let wants_writes = wish.names_a_write(toolset) && !call.server.is_read_only_for(&call.caller);
            let by_policy = Approver {
                by: "policy".into(),
                via: json::scalar(&json::to_text(&toolset.policy)).unwrap_or_default(),
            };
            match grant.filter(Grant::is_blocked) {
                _ if access == Access::All || access == Access::Reads && (just_answered || !wants_writes) => {
                    Ok(Ok(access))
                }
                Some(grant) => {
                    let refusal = remembered(&grant);
                    call.note_refusal(&subject, &refusal).await;
                    Err(refusal.into())
                }
                None if toolset.policy == Policy::Deny => {
                    store.decide(&call.actor, &subject, Decision::Refuse, &by_policy, "").await?;
                    let error =
                        format!("The policy of {} is deny: it is never turned on at a model's request.", toolset.name);
                    let route = format!("{} --grant {}", call.server.approve_command(), toolset.name);
                    Err(declined(error, &format!("{CARRY_ON} A person can turn it on at launch, or with `{route}`."))
                        .into())
                }
                None if toolset.policy == Policy::Allow && !wants_writes => {
                    store.decide(&call.actor, &subject, Decision::Grant(Access::Reads), &by_policy, "").await?;
                    Ok(Ok(Access::Reads))
                }
                None => consent.open(question(call, toolset, &said), "").await.map(Err),
            }
        };
        let step: Result<_, Stop> = step.await;
        lease.release().await;
        match step.map_err(name_policy)? {
            Ok(access) => return Ok(access),
            Err(request) => just_answered = consent.ask(request).await.map(|_| true).map_err(name_policy)?,
        }
    }
}

fn tool_named_in(preview: &str, toolset: &Toolset) -> String {
    let tools = toolset.known_tools();
    let named = tools.iter().map(Target::name).filter(|name| preview.contains(name)).max_by_key(|name| name.len());
    format!("{}(…)", named.unwrap_or_default())
}

fn remembered(grant: &Grant) -> Outcome {
    let reason = if grant.reason.is_empty() { String::new() } else { format!(" Their reason: {}", grant.reason) };
    let what = if grant.access == Access::Reads { "the writes of " } else { "" };
    let until = if grant.is_banned() {
        "until they lift the ban".into()
    } else {
        format!("for {} more minutes", (grant.blocked_until - now()) / 60_000 + 1)
    };
    declined(format!("A person said no to {what}{}, and is not asked again {until}.{reason}", grant.toolset), CARRY_ON)
}

fn question(call: &Call, toolset: &Toolset, said: &Value) -> Question {
    let (language, masker) = (call.server.api.language, call.server.masker());
    let (phraser, words) = (Phraser { language, masker: &masker }, language.words());
    let mut question =
        phraser.question(&fill(words.grant_heading, &[&toolset.name, &toolset.description]), REQUEST, &call.actor);
    let labels = [(words.grant_reason, "reason"), (words.grant_preview, "callPreview"), (words.grant_risk, "riskHint")];
    let given = labels.into_iter().filter(|(_, key)| !said[key].is_null());
    question.request = given.map(|(label, key)| phraser.line(label, &said[key], WHOLE)).collect();
    let read_only = call.server.is_read_only_for(&call.caller);
    let (note, has_writes) = match &toolset.members {
        Members::Mounted(_) => (words.grant_server.into(), !read_only),
        Members::Spec(tools) => {
            let reads = tools.iter().filter(|tool| tool.write.is_none()).count();
            let writes = if read_only { 0 } else { tools.len() - reads };
            (fill(words.grant_counts, &[&reads.to_string(), &writes.to_string()]), writes > 0)
        }
    };
    question.notes = vec![note, words.grant_terms.into()];
    question.offers_reads_only = has_writes;
    question
}

/// As many whole definitions as the budget holds, and the names of the rest.
fn present(call: &Call, toolset: &Toolset, access: Access, tools: &[Target], withheld: bool) -> Outcome {
    let budget = call.server.config.budget.bytes();
    let names_room = tools.iter().map(|tool| tool.name().len() + 3).sum::<usize>().min(budget / 5);
    let mut room = budget.saturating_sub(700 + names_room);
    let (mut shown, mut rest) = (Vec::new(), Vec::new());
    for tool in tools {
        let definition = tool.definition();
        let entry = json!({
            "name": tool.name(), "effect": tool.effect(), "description": definition.description, "inputSchema": definition.input_schema,
        });
        let size = entry.to_string().len() + 1;
        // One that is asked for alone is shown, if need be cut.
        if size <= room || tools.len() == 1 {
            room = room.saturating_sub(size);
            shown.push(entry);
        } else {
            rest.push(tool.name());
        }
    }
    let mut outcome = Outcome::new(Status::Ok);
    if !rest.is_empty() {
        let mut room = names_room;
        let names: Vec<_> = rest
            .iter()
            .take_while(|name| room.checked_sub(name.len() + 3).inspect(|left| room = *left).is_some())
            .collect();
        let fix = "All are granted. For another definition, call request_toolset again and name it in `tools`; nobody is asked. find_tools searches them.";
        outcome =
            outcome.with("truncated", json!({ "shown": shown.len(), "total": tools.len(), "more": names, "fix": fix }));
    }
    if withheld && !call.server.is_read_only_for(&call.caller) {
        let fix = "If the task needs a write, name it in `tools`, and a person decides.";
        outcome = outcome.warn(&[Violation::new(
            "reads_only",
            format!("Only the reads of {} are granted.", toolset.name),
            fix,
        )]);
    }
    let data = json!({ "toolset": toolset.name, "access": access.name(), "tools": shown });
    Outcome { data: Some(data.to_string()), ..outcome }
}

impl Wish {
    fn pick<'a>(&self, tools: &[Target<'a>]) -> Result<Vec<Target<'a>>, Vec<Violation>> {
        let Some(wanted) = self.tools.as_ref().filter(|wanted| !wanted.is_empty()) else { return Ok(tools.to_vec()) };
        let find = |name: &String| {
            tools.iter().find(|tool| tool.name() == name).cloned().ok_or_else(|| {
                let near = nearest(name, &tools.iter().map(Target::name).collect::<Vec<_>>());
                let fix =
                    near.map_or("Leave `tools` out to see them all.".into(), |near| format!("Did you mean {near}?"));
                vec![
                    Violation::new("unknown_tool", format!("{} has no tool {}.", self.name, one_line(name)), fix)
                        .of("tools"),
                ]
            })
        };
        wanted.iter().map(find).collect()
    }

    fn names_a_write(&self, toolset: &Toolset) -> bool {
        let is_named = |tool: &Target| self.tools.iter().flatten().any(|name| name == tool.name());
        let tools = toolset.known_tools();
        tools.iter().any(|tool| !tool.is_read() && is_named(tool))
            || !tools.is_empty() && !tools.iter().any(Target::is_read)
    }
}
