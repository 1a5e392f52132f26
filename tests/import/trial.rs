//! Holds an imported spec to the truth on a real backend. Each write is first swallowed by a proxy, then really made,
//! then undone if it has an undo, and then made again for the writes after it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::backend::RUNTIME;
use crate::support::{Answer, Backend, Client, Era, Reply, Request, Server, Step, build};

pub struct Trial {
    proxy: Backend,
    upstream: String,
    server: Server,
    /// The `data` of each tool's last write.
    replies: HashMap<String, Value>,
    verified: BTreeSet<String>,
    undone: BTreeSet<String>,
    /// All are gathered, since one run takes a while.
    faults: Vec<String>,
}

/// The spec that `toolspec import` makes of a document.
pub fn imported(document: &Path) -> String {
    let folder = tempfile::tempdir().unwrap();
    let spec = folder.path().join("tools.yaml");
    assert!(
        Command::new(env!("CARGO_BIN_EXE_toolspec"))
            .arg("import")
            .arg(document)
            .arg("-o")
            .arg(&spec)
            .status()
            .unwrap()
            .success()
    );
    std::fs::read_to_string(spec).unwrap()
}

impl Trial {
    /// `settings` are all that the spec needs besides its base URL.
    pub fn new(spec: &str, upstream: &str, settings: &[(&str, String)]) -> Self {
        let target = upstream.to_owned();
        let proxy = Backend::mock(move |request| forward(&target, request));
        let server = Server::new(build(spec)).env("TOOLSPEC_BASE_URL", proxy.url()).env("TOOLSPEC_TOOLSETS", "all");
        let server = settings.iter().fold(server, |server, (name, value)| server.env(name, value));
        let (replies, verified, undone, faults) = Default::default();
        let server = server.env("TOOLSPEC_MAX_WRITES_PER_MINUTE", "0");
        Self { proxy, upstream: upstream.into(), server, replies, verified, undone, faults }
    }

    /// Each line is a tool and its arguments in YAML. `$tool/pointer` stands for a part of that tool's last reply. `common`
    /// are arguments for every tool that needs them.
    pub fn run(&mut self, common: &Value, script: &str) {
        // A swallowed write leaves its target in doubt, which must not touch the honest one.
        let mut cheated = self.server.clone().env("TOOLSPEC_STORE", "cheated.db").connect(Era::Modern);
        let mut honest = self.server.connect(Era::Modern);
        let schemas: HashMap<_, _> =
            honest.tools().into_iter().map(|it| (it["name"].to_string(), it["inputSchema"].clone())).collect();
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (tool, arguments) = line.split_once(' ').unwrap();
            let mut arguments = self.filled(serde_yaml::from_str(arguments).unwrap());
            for (name, value) in common.as_object().unwrap() {
                if schemas[&json!(tool).to_string()]["required"]
                    .as_array()
                    .is_some_and(|all| all.contains(&json!(name)))
                {
                    arguments.as_object_mut().unwrap().entry(name).or_insert(value.clone());
                }
            }
            self.swallow(&mut cheated, tool, &arguments);
            if let Some(result) = self.make(&mut honest, tool, &arguments).filter(|result| result["undo"].is_object()) {
                self.undo(&mut honest, tool, &result);
                self.make(&mut honest, tool, &arguments);
            }
        }
    }

    /// The counts are the least numbers of different tools.
    pub fn conclude(trials: &[Self], verified: usize, undone: usize) {
        let count = |of: fn(&Self) -> &BTreeSet<String>| BTreeSet::from_iter(trials.iter().flat_map(of)).len();
        let counts = (count(|it| &it.verified), count(|it| &it.undone));
        println!("{} different writes were verified, and {} of them undone", counts.0, counts.1);
        let faults = Vec::from_iter(trials.iter().flat_map(|it| it.faults.clone()));
        assert!(faults.is_empty(), "{}", faults.join("\n"));
        assert!(counts.0 >= verified && counts.1 >= undone);
    }

    fn filled(&self, value: Value) -> Value {
        match value {
            Value::Object(fields) => fields.into_iter().map(|(name, value)| (name, self.filled(value))).collect(),
            Value::Array(items) => items.into_iter().map(|item| self.filled(item)).collect(),
            Value::String(text) if text.starts_with('$') => {
                let (tool, pointer) = text[1..].split_at(text.find('/').unwrap() - 1);
                self.replies.get(tool).and_then(|reply| reply.pointer(pointer)).cloned().unwrap_or_default()
            }
            other => other,
        }
    }

    /// The proxy answers with the request's own body, and a likely id.
    fn swallow(&mut self, client: &mut Client, tool: &str, arguments: &Value) {
        self.proxy.intercept_writes(|request, origin| match serde_json::from_slice::<Value>(&request.body) {
            _ if request.path() == "/auth/token" => origin(request),
            Ok(Value::Object(mut body)) => {
                body.extend([("id".into(), 9999.into()), ("number".into(), 9999.into())]);
                Reply::json(200, body.into())
            }
            _ => Reply::empty(204),
        });
        let result = call(client, tool, arguments);
        self.proxy.stop_intercepting();
        if !["mismatch", "unverified"].contains(&result["status"].as_str().unwrap()) {
            self.faults.push(format!("{tool}, swallowed: {result}"));
        }
    }

    fn make(&mut self, client: &mut Client, tool: &str, arguments: &Value) -> Option<Value> {
        let result = call(client, tool, arguments);
        self.replies.insert(tool.into(), result["data"].clone());
        if result["status"] != "verified" {
            self.faults.push(format!("{tool} {arguments}: {:.700}", result.to_string()));
            return None;
        }
        self.verified.insert(tool.into());
        Some(result)
    }

    /// The backend itself is asked whether what the write's arguments changed is as it was, unless the write has
    /// warned that it may not be.
    fn undo(&mut self, client: &mut Client, tool: &str, written: &Value) {
        let reads = self.proxy.requests().into_iter().rev().take_while(|request| !request.is_write());
        let mut read_back = reads.last().unwrap();
        read_back.headers.remove("accept-encoding");
        let changed = forward(&self.upstream, &read_back);
        let result = call(client, written["undo"]["tool"].as_str().unwrap(), &written["undo"]["arguments"]);
        let now = forward(&self.upstream, &read_back);
        let record: Value = serde_json::from_slice(&now.body).unwrap_or_default();
        let is_back = |change: &Value| {
            let field = change["field"].as_str().unwrap();
            written["undo"]["tool"] != tool
                || written["warnings"].to_string().contains(&format!("moved the time in {field},"))
                || written["undo"]["arguments"].get(field).is_none()
                || record.get(field).is_none_or(|it| it.is_array() || *it == change["before"])
        };
        let has_moved = (now.status, &now.body) != (changed.status, &changed.body);
        if result["status"] == "verified" && has_moved && written["changes"].as_array().unwrap().iter().all(is_back) {
            self.undone.insert(tool.into());
        } else {
            self.faults.push(format!("{tool}, undone by {}: {:.700}", written["undo"], result.to_string()));
        }
    }
}

fn call(client: &mut Client, tool: &str, arguments: &Value) -> Value {
    let call = client.begin(tool, arguments.clone());
    let mut step = client.wait(&call);
    // Trials that run side by side change records that others embed, such as their user. The server then asks again.
    loop {
        match step {
            Step::Done(result) => return result,
            Step::Asked(question) => step = client.answer(&question, Answer::yes()),
        }
    }
}

fn forward(upstream: &str, request: &Request) -> Reply {
    toolspec::backend::choose_tls();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    let forwarded =
        client.build().unwrap().request(request.method.parse().unwrap(), format!("{upstream}{}", request.target));
    RUNTIME.block_on(async {
        let response = forwarded.headers(request.headers.clone()).body(request.body.clone()).send().await.unwrap();
        let kept = ["content-type", "content-encoding", "link", "location", "etag"].into_iter();
        let headers =
            kept.filter_map(|name| Some((name, response.headers().get(name)?.to_str().unwrap().to_owned()))).collect();
        Reply { status: Some(response.status().as_u16()), headers, body: response.bytes().await.unwrap() }
    })
}
