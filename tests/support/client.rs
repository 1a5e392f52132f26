//! An MCP client over stdio, in bare JSON-RPC, so that tests see the wire and share no code with the server.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use super::{Output, PATIENCE, Server, wait_until};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// Opens with `initialize`; the server sends its questions as requests.
    Legacy,
    /// `_meta` on each request; a question is a result, and the answer repeats the call.
    Modern,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Legacy, Self::Modern];
}

pub struct Client {
    era: Era,
    capabilities: Value,
    child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    stderr: Arc<Mutex<String>>,
    stderr_reader: Option<JoinHandle<()>>,
    stdout: String,
    /// Messages that arrived while another was awaited.
    inbox: Vec<Value>,
    last_id: u64,
    /// Keeps the store's folder.
    _server: Server,
}

/// A `tools/call` that has been sent.
#[derive(Clone, Debug)]
pub struct Call {
    pub id: u64,
    pub params: Value,
}

#[derive(Debug)]
pub enum Step {
    /// The JSON in the result's text block.
    Done(Value),
    Asked(Box<Question>),
}

#[derive(Clone, Debug)]
pub struct Question {
    pub message: String,
    pub schema: Value,
    pub call: Call,
    /// Legacy: the id of the server's request. Modern: the key in `inputRequests`.
    pub key: Value,
    pub request_state: Value,
}

/// An elicitation result.
#[derive(Clone)]
pub struct Answer(pub Value);

impl Answer {
    pub fn yes() -> Self {
        Self(json!({ "action": "accept", "content": { "confirm": true } }))
    }

    pub fn no(reason: &str) -> Self {
        Self(json!({ "action": "accept", "content": { "confirm": false, "reason": reason } }))
    }
}

impl Client {
    pub(super) fn start(mut command: Command, era: Era, elicitation: bool, server: Server) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let log = Arc::new(Mutex::new(String::new()));
        let shared = log.clone();
        let stderr_reader = thread::spawn(move || {
            BufReader::new(stderr).lines().for_each(|line| *shared.lock().unwrap() += &(line.unwrap() + "\n"));
        });
        let mut client = Self {
            era,
            capabilities: if elicitation { json!({ "elicitation": { "form": {} } }) } else { json!({}) },
            stdin: child.stdin.take(),
            child,
            lines,
            stderr: log,
            stderr_reader: Some(stderr_reader),
            stdout: String::new(),
            inbox: Vec::new(),
            last_id: 0,
            _server: server,
        };
        if era == Era::Legacy {
            let hello =
                json!({ "protocolVersion": "2025-11-25", "capabilities": client.capabilities, "clientInfo": info() });
            client.request("initialize", hello);
            client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        }
        client
    }

    #[track_caller]
    pub fn tools(&mut self) -> Vec<Value> {
        let response = self.request("tools/list", json!({}));
        response["result"]["tools"].as_array().unwrap_or_else(|| panic!("{response}")).clone()
    }

    /// The result of a call that must not ask anything.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let call = self.begin(tool, arguments);
        self.wait(&call).done()
    }

    /// The result of a call that must ask once, and gets a yes.
    #[track_caller]
    pub fn approve(&mut self, tool: &str, arguments: Value) -> Value {
        let question = self.ask(tool, arguments);
        self.answer(&question, Answer::yes()).done()
    }

    /// The question of a call that must ask.
    #[track_caller]
    pub fn ask(&mut self, tool: &str, arguments: Value) -> Question {
        let call = self.begin(tool, arguments);
        self.wait(&call).asked()
    }

    #[track_caller]
    pub fn answer(&mut self, question: &Question, answer: Answer) -> Step {
        let call = self.send_answer(question, answer);
        self.wait(&call)
    }

    /// Sends a call without waiting.
    pub fn begin(&mut self, tool: &str, arguments: Value) -> Call {
        self.begin_with(json!({ "name": tool, "arguments": arguments }))
    }

    pub fn begin_with(&mut self, params: Value) -> Call {
        Call { id: self.send_request("tools/call", params.clone()), params }
    }

    /// Sends an answer without waiting, and gives the call to wait for.
    pub fn send_answer(&mut self, question: &Question, Answer(answer): Answer) -> Call {
        if self.era == Era::Legacy {
            self.send(json!({ "jsonrpc": "2.0", "id": question.key, "result": answer }));
            return question.call.clone();
        }
        let mut params = question.call.params.clone();
        params["inputResponses"] = json!({ question.key.as_str().unwrap(): answer });
        params["requestState"] = question.request_state.clone();
        self.begin_with(params)
    }

    #[track_caller]
    pub fn wait(&mut self, call: &Call) -> Step {
        let message =
            self.receive(|message| is_response(message, call.id) || message["method"] == "elicitation/create");
        let question = |params: &Value, key, request_state| {
            let (message, schema) = (params["message"].as_str().unwrap().into(), params["requestedSchema"].clone());
            Step::Asked(Box::new(Question { message, schema, call: call.clone(), key, request_state }))
        };
        let result = &message["result"];
        if message["method"].is_string() {
            return question(&message["params"], message["id"].clone(), Value::Null);
        }
        if let Some((key, request)) = result["inputRequests"].as_object().and_then(|requests| requests.iter().next()) {
            return question(&request["params"], json!(key), result["requestState"].clone());
        }
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {message}"));
        let outcome: Value = serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"));
        let is_error = !matches!(outcome["status"].as_str(), Some("ok" | "verified" | "unverified" | "pending"));
        assert_eq!(result["isError"].as_bool().unwrap_or(false), is_error, "{message}");
        Step::Done(outcome)
    }

    /// `None` if the server ends first.
    pub fn wait_unless_gone(&mut self, call: &Call) -> Option<Step> {
        match self.lines.recv_timeout(PATIENCE) {
            Err(RecvTimeoutError::Disconnected) => return None,
            line => self.inbox.push(serde_json::from_str(&line.expect("no answer")).unwrap()),
        }
        Some(self.wait(call))
    }

    pub fn cancel(&mut self, call: &Call) {
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": call.id } }));
    }

    /// The whole response, with its `result` or `error`.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send_request(method, params);
        self.receive(|message| is_response(message, id))
    }

    fn send_request(&mut self, method: &str, mut params: Value) -> u64 {
        if self.era == Era::Modern {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
            meta["io.modelcontextprotocol/clientInfo"] = info();
        }
        self.last_id += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// Writes one line. If the server has gone, the next `receive` says why.
    pub fn send(&mut self, line: impl ToString) {
        drop(self.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()));
    }

    /// The first message that is `wanted`.
    #[track_caller]
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.inbox.iter().position(&wanted) {
                return self.inbox.remove(index);
            }
            let Ok(line) = self.lines.recv_timeout(PATIENCE) else {
                self.kill();
                let log = self.whole_stderr();
                panic!("no answer; passed over {:?}\n{log}", self.inbox);
            };
            self.inbox.push(serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error} on stdout: {line}")));
            self.stdout += &(line + "\n");
        }
    }

    /// What the server has logged so far.
    pub fn stderr(&self) -> String {
        self.stderr.lock().unwrap().clone()
    }

    fn whole_stderr(&mut self) -> String {
        self.stderr_reader.take().unwrap().join().unwrap();
        self.stderr()
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// Closes the server's stdin without waiting for it to end.
    pub fn disconnect(&mut self) {
        self.stdin = None;
    }

    /// Disconnects, waits for the server to end, and gives all that it ever wrote.
    pub fn close(mut self) -> Output {
        self.disconnect();
        wait_until("the server exits", || self.child.try_wait().unwrap().is_some());
        let stdout = self.lines.iter().fold(std::mem::take(&mut self.stdout), |all, line| all + &line + "\n");
        Output { code: self.child.wait().unwrap().code(), stdout, stderr: self.whole_stderr() }
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Step {
    #[track_caller]
    pub fn done(self) -> Value {
        match self {
            Self::Done(outcome) => outcome,
            Self::Asked(question) => panic!("a result was due, but the server asked:\n{}", question.message),
        }
    }

    #[track_caller]
    pub fn asked(self) -> Question {
        match self {
            Self::Asked(question) => *question,
            Self::Done(outcome) => panic!("a question was due, but the server answered {outcome}"),
        }
    }
}

fn is_response(message: &Value, id: u64) -> bool {
    message["id"] == id && message["method"].is_null()
}

fn info() -> Value {
    json!({ "name": "test-client", "version": "1" })
}
