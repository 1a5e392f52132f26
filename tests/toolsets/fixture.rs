// A small MCP server to mount, built as a program of its own. It logs to `events` in its working directory, and its
// first argument says how it behaves.

use std::io::Write;
use std::time::Duration;

use toolspec::runtime::Value;

const READS: [&str; 7] = ["environment", "echo", "large", "die_once", "never_answer", "freeze", "odd.name/here"];
const WRITES: [&str; 3] = ["erase", "append", "die"];

pub fn main() {
    let manner = std::env::args().nth(1).unwrap_or_default();
    log(&format!("start {}", std::process::id()));
    match &*manner {
        "crash" => {
            eprintln!("{}cannot log in with {}", "noise\n".repeat(50_000), std::env::var("DB_PASSWORD").unwrap());
            std::process::exit(3);
        }
        "mute" => return sleep(),
        "stubborn" => {
            let mut helper = std::process::Command::new(std::env::current_exe().unwrap()).arg("mute").spawn().unwrap();
            std::thread::spawn(move || helper.wait());
        }
        _ => println!("A banner, which is no JSON"),
    }
    for line in std::io::stdin().lines() {
        let request: Value = line.unwrap().parse().unwrap();
        if let Some(answer) = answer(&request, manner == "modern").filter(|_| !request["id"].is_null()) {
            println!(r#"{{"jsonrpc":"2.0","id":{},{answer}}}"#, request["id"]);
        }
    }
    if manner == "stubborn" {
        sleep();
    }
}

fn answer(request: &Value, is_modern: bool) -> Option<String> {
    let offer = r#""capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}"#;
    let cache = r#""resultType":"complete","ttlMs":0,"cacheScope":"private""#;
    let result = match (request["method"].as_str()?, is_modern) {
        ("initialize", false) => format!(r#"{{"protocolVersion":"2025-06-18",{offer}}}"#),
        ("server/discover", true) => format!(r#"{{"supportedVersions":["2026-07-28"],{cache},{offer}}}"#),
        ("ping", false) => "{}".into(),
        ("tools/list", _) => {
            let schema = r#"{"type":"object","properties":{"share":{"type":"number","maximum":0.75}}}"#;
            let tools = READS.iter().chain(&WRITES).map(|name| {
                let hint = if READS.contains(name) { r#","annotations":{"readOnlyHint":true}"# } else { "" };
                format!(r#"{{"name":"{name}","description":"Does {name}.","inputSchema":{schema}{hint}}}"#)
            });
            format!(r#"{{{cache},"tools":[{}]}}"#, tools.collect::<Vec<_>>().join(","))
        }
        ("tools/call", _) => call(request["params"]["name"].as_str()?, &request["params"]["arguments"])?,
        _ => return Some(r#""error":{"code":-32601,"message":"no such method"}"#.into()),
    };
    Some(format!(r#""result":{result}"#))
}

fn call(tool: &str, arguments: &Value) -> Option<String> {
    log(&format!("call {tool}"));
    let text = match tool {
        "echo" => {
            let progress = r#"{"progressToken":"other","progress":0.5,"total":1.0}"#;
            println!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{progress}}}"#);
            return Some(arguments["result"].to_string());
        }
        "environment" => std::env::vars().map(|(name, value)| format!("{name}={value}\n")).collect(),
        "large" => "长".repeat(arguments["characters"].as_u64()? as usize),
        "die" => std::process::exit(1),
        "die_once" if std::fs::File::create_new("died").is_ok() => std::process::exit(1),
        "never_answer" => return None,
        "freeze" => {
            sleep();
            return None;
        }
        _ => format!("{tool} {arguments}"),
    };
    Some(format!(r#"{{"content":[{{"type":"text","text":{}}}]}}"#, Value::from(text)))
}

fn log(event: &str) {
    let mut file = std::fs::File::options().create(true).append(true).open("events").unwrap();
    file.write_all(format!("{event}\n").as_bytes()).unwrap();
}

/// Longer than any test waits, but not for ever, in case a test fails.
fn sleep() {
    std::thread::sleep(Duration::from_secs(300));
}
