//! Other MCP servers behind the gate, from their start to their end.

use serde_json::{Value, json};

use crate::support::{Answer, Backend, Era, Server, assert_holds, assert_mentions, assert_omits, wait_until};
use crate::{BUDGET, ON_DEMAND, is_alive, listed, logged, mounting, names, notes, signal, use_tool, wish, wish_for};

/// Only the fixture is on, and no backend is set.
fn with_notes(more: Value) -> Server {
    mounting(Server::bundled(), json!([notes(more)])).env("TOOLSPEC_TOOLSETS", "notes")
}

fn with_notes_off(more: Value) -> Server {
    with_notes(more).env("TOOLSPEC_TOOLSETS", "none")
}

#[test]
fn tools_of_either_era_are_listed_under_the_servers_name() {
    for manner in ["legacy", "modern"] {
        let mut client = with_notes(json!({ "args": [manner] })).connect(Era::Modern);
        let tools = client.tools();
        assert_eq!(tools.len(), 10 + ON_DEMAND.len());
        let schema = json!({ "properties": { "share": { "maximum": 0.75 } } });
        let read = json!({ "name": "notes__echo", "inputSchema": schema, "annotations": { "readOnlyHint": true } });
        assert_holds(&tools[1], read);
        assert_holds(&tools[7], json!({ "name": "notes__erase", "annotations": { "destructiveHint": true } }));
        let odd = tools[6]["name"].as_str().unwrap();
        assert!(odd.starts_with("notes__odd_name_here_"), "{odd}");
        let result = client.call(odd, json!({ "n": 9007199254740993_u64 }));
        assert_eq!(result, json!({ "status": "ok", "data": r#"odd.name/here {"n":9007199254740993}"# }));
    }
}

#[test]
fn a_server_starts_only_once_it_is_granted() {
    for era in Era::BOTH {
        let server = with_notes_off(json!({}));
        let mut client = server.connect(era);
        assert_eq!(listed(&mut client), ON_DEMAND);
        assert_eq!(client.call("find_tools", json!({ "query": "team notes" }))["data"]["tools"][0]["name"], "notes__*");
        assert_eq!(use_tool(&mut client, "notes__erase", json!({ "password": "hunter-42" }))["status"], "declined");
        assert_eq!(server.call("notes__environment", json!({}))["status"], "declined");
        let question = client.ask("request_toolset", wish("notes"));
        assert_eq!(logged(&server, "start"), [""; 0]);

        assert_eq!(names(&client.answer(&question, Answer::yes()).done()["data"]["tools"]).len(), 10);
        assert_eq!(use_tool(&mut client, "notes__environment", json!({}))["status"], "ok");
        assert_eq!(client.call("find_tools", json!({ "query": "erase" }))["data"]["tools"][0]["name"], "notes__erase");
        assert_mentions(use_tool(&mut client, "notes__eraes", json!({})), &["Did you mean notes__erase?"]);
        assert_eq!(logged(&server, "start").len(), 1);
        assert_holds(&server.audit("refusal")[0], json!({ "tool": "notes__erase", "arguments": { "password": null } }));
    }
}

#[test]
fn the_policies_hold_for_a_server() {
    let denied = with_notes_off(json!({ "approve": "deny" }));
    assert_eq!(denied.connect(Era::Modern).call("request_toolset", wish("notes"))["policy"], "deny");
    assert_eq!(logged(&denied, "start"), [""; 0]);

    let allowed = with_notes_off(json!({ "approve": "allow" }));
    let mut client = allowed.connect(Era::Modern);
    assert_eq!(names(&client.call("request_toolset", wish("notes"))["data"]["tools"]).len(), 7);
    assert_mentions(use_tool(&mut client, "notes__erase", json!({})), &["Only the reads"]);
    let granted = allowed.connect(Era::Modern).approve("request_toolset", wish_for("notes", &["notes__erase"]));
    assert_eq!(granted["data"]["access"], "all");
}

#[test]
fn a_write_is_confirmed_each_time_unless_effects_say_otherwise() {
    for era in Era::BOTH {
        let server = with_notes(json!({ "effects": { "append": "reversible", "echo": "irreversible" } }));
        let mut client = server.connect(era);
        let arguments = json!({ "note": 7, "password": "hunter-42" });
        assert_eq!(client.approve("notes__erase", arguments.clone())["status"], "unverified");
        let question = client.ask("notes__erase", arguments);
        assert_mentions(&question.message, &["notes__erase", "note: 7"]);
        assert_eq!(client.answer(&question, Answer::no("once is enough")).done()["status"], "declined");
        assert_eq!(client.call("notes__append", json!({}))["status"], "unverified");
        client.ask("notes__echo", json!({}));
        assert_eq!(logged(&server, "call"), ["erase", "append"]);

        let writes = Value::from(server.audit("write"));
        assert_holds(&writes, json!([{ "tool": "notes__erase", "approval": {} }, { "tool": "notes__append" }]));
        assert_omits(format!("{writes} {} {}", question.message, client.close().stdout), &["hunter"]);
    }
}

#[test]
fn read_only_removes_a_servers_writes() {
    let server = with_notes(json!({ "effects": { "append": "reversible" } })).env("TOOLSPEC_READ_ONLY", "1");
    let mut client = server.connect(Era::Modern);
    assert_eq!(listed(&mut client).len(), 7 + ON_DEMAND.len());
    assert_mentions(client.call("notes__append", json!({})), &["declined", "read-only"]);
    assert_eq!(logged(&server, "call"), [""; 0]);
}

#[test]
fn a_server_gets_its_own_variables_and_the_basics_alone() {
    let backend = Backend::sandbox();
    let env = json!({ "DB_PASSWORD": "${ORDERS}", "REGION": "${REGION:-north}-1", "URL": "db://me:${ORDERS_2}@h" });
    let server = mounting(Server::loan(&backend), json!([notes(json!({ "env": env }))]));
    let server = server.env("ORDERS", "hunter-42").env("ORDERS_2", "hunter-43").env("OTHER", "x");
    let result = server.call("notes__environment", json!({}));
    let (home, path) = (server.home().display(), std::env::var("PATH").unwrap());
    assert_eq!(
        result["data"],
        format!("DB_PASSWORD=***\nHOME={home}\nPATH={path}\nREGION=north-1\nURL=db://me:***@h\n")
    );
}

#[test]
fn results_pass_through_with_their_numbers_errors_and_images() {
    let mut client = with_notes(json!({})).connect(Era::Legacy);
    let mut echo = |result: &str| client.call("notes__echo", json!({ "result": result.parse::<Value>().unwrap() }));
    let texts = r#"{"content":[{"type":"text","text":"a","annotations":{"priority":0.5}},{"type":"text","text":"b"}]}"#;
    assert_eq!(echo(texts), json!({ "status": "ok", "data": "a\nb" }));
    let numbers = r#"{"rate":0.50,"id":9007199254740993,"huge":123456789012345678901234567890}"#;
    assert_eq!(echo(&format!(r#"{{"content":[],"structuredContent":{numbers}}}"#))["data"].to_string(), numbers);
    let failure = echo(r#"{"content":[{"type":"text","text":"no such note"}],"isError":true}"#);
    assert_holds(&failure, json!({ "status": "failed", "error": "no such note" }));
    assert_mentions(echo(r#"{"odd":1}"#), &["failed", "other than a result"]);

    let image = json!({ "type": "image", "data": "AP8=", "mimeType": "image/png" });
    let call = json!({ "name": "notes__echo", "arguments": { "result": { "content": [image] } } });
    assert_eq!(client.request("tools/call", call)["result"]["content"][1], image);
}

#[test]
fn a_long_result_is_cut_and_an_oversized_one_refused() {
    let mut client = with_notes(json!({})).env("TOOLSPEC_MAX_REPLY_BYTES", "1000000").connect(Era::Modern);
    assert_mentions(client.call("notes__large", json!({ "characters": 400_000 })), &["failed", "--max-reply-bytes"]);
    let result = client.call("notes__large", json!({ "characters": 100_000 }));
    assert!(result.to_string().len() <= BUDGET && result["data"].as_str().unwrap().ends_with("长…"));
    assert_holds(&result, json!({ "status": "ok", "truncated": { "total": 300_000, "unit": "bytes" } }));
}

#[test]
fn a_killed_server_comes_back_and_only_a_read_is_replayed() {
    let server = with_notes(json!({ "effects": { "die": "reversible" } }));
    let mut client = server.connect(Era::Modern);
    assert_eq!(client.call("notes__die_once", json!({}))["status"], "ok");
    assert_mentions(client.call("notes__die", json!({})), &["unknown", "ended during the call", "Do not repeat"]);
    assert_eq!(client.call("notes__environment", json!({}))["status"], "ok");
    assert_eq!(logged(&server, "call"), ["die_once", "die_once", "die", "environment"]);
    // The grant covers it, but not a repeat of a call that never settled.
    client.ask("notes__die", json!({}));

    let running = logged(&server, "start").pop().unwrap();
    signal(&running, libc::SIGKILL);
    wait_until("it is dead", || !is_alive(&running));
    assert_eq!(client.approve("notes__erase", json!({}))["status"], "unverified");
    assert_eq!(logged(&server, "start").len(), 4);
}

#[test]
fn a_slow_call_times_out_and_only_a_frozen_server_is_replaced() {
    let server = with_notes(json!({})).env("TOOLSPEC_TIMEOUT", "3");
    let mut client = server.connect(Era::Modern);
    for (tool, starts) in [("notes__never_answer", 1), ("notes__freeze", 2)] {
        assert_mentions(client.call(tool, json!({})), &["failed", "did not answer within 3s (--timeout)"]);
        assert_eq!(client.call("notes__environment", json!({}))["status"], "ok");
        assert_eq!(logged(&server, "start").len(), starts);
    }
    assert_eq!(logged(&server, "call"), ["never_answer", "environment", "freeze", "environment"]);
}

#[test]
fn the_health_check_ends_a_server_that_hangs_while_idle() {
    let server = with_notes(json!({})).env("TOOLSPEC_TIMEOUT", "3");
    let mut client = server.connect(Era::Modern);
    client.tools();
    let running = logged(&server, "start").remove(0);
    signal(&running, libc::SIGSTOP);
    wait_until("it is ended", || !is_alive(&running));
    assert_eq!(client.call("notes__environment", json!({}))["status"], "ok");
    assert_mentions(client.close().stderr, &["notes does not answer a ping"]);
}

#[test]
fn no_process_outlives_us_however_we_end() {
    for ending in [None, Some(libc::SIGTERM), Some(libc::SIGKILL)] {
        let server = with_notes(json!({ "args": ["stubborn"] })).env("TOOLSPEC_TIMEOUT", "200");
        let mut client = server.connect(Era::Legacy);
        client.tools();
        wait_until("it has started a process of its own", || logged(&server, "start").len() == 2);
        if ending.is_some() {
            client.begin("notes__never_answer", json!({}));
            wait_until("a call is in flight", || logged(&server, "call").len() == 1);
        }
        let processes = logged(&server, "start");
        assert!(processes.iter().all(|process| is_alive(process)));
        match ending {
            None => client.disconnect(),
            Some(number) => signal(&client.process_id().to_string(), number),
        }
        wait_until("both are gone", || !processes.iter().any(|process| is_alive(process)));
    }
}

#[test]
fn a_server_that_does_not_start_is_named_with_the_cause() {
    let backend = Backend::sandbox();
    let cases = [
        (json!({ "name": "unset", "env": { "A": "${NO_A}" }, "args": ["${NO_B}"] }), "missing variables: NO_B, NO_A"),
        (json!({ "name": "absent", "command": "./no-such-program" }), "cannot run the command ./no-such-program"),
        (json!({ "name": "lost", "cwd": "nowhere" }), "its cwd, nowhere, is no folder"),
        (json!({ "name": "mute", "args": ["mute"] }), "it did not answer within 3s"),
        (
            json!({ "name": "crash", "args": ["crash"], "env": { "DB_PASSWORD": "hunter-42" } }),
            "it ended with exit status: 3",
        ),
    ];
    let entries = cases.iter().map(|(more, _)| notes(more.clone())).chain([notes(json!({ "default": false }))]);
    let server = mounting(Server::loan(&backend), entries.collect()).env("TOOLSPEC_TIMEOUT", "3");
    let smoke = server.run(&["smoke"]);
    assert_eq!(smoke.code, Some(1));
    assert_mentions(&smoke.stdout, &["the server notes started, with 10 tools"]);

    let mut client = server.env("TOOLSPEC_VERBOSE", "1").connect(Era::Modern);
    assert_eq!(listed(&mut client).len(), 17 + ON_DEMAND.len());
    assert_mentions(client.call("unset__echo", json!({})), &["failed", "Nothing was sent", "NO_A"]);
    for report in [smoke.stdout, client.close().stderr] {
        for (entry, cause) in &cases {
            assert_mentions(
                &report,
                &[&format!("the server {} did not start: {cause}", entry["name"].as_str().unwrap())],
            );
        }
        assert_mentions(&report, &["noise cannot log in with ***"]);
    }
}

#[test]
fn the_list_stays_as_it_was_when_a_server_starts_late() {
    let server = with_notes(json!({ "cwd": "late" }));
    let mut client = server.connect(Era::Modern);
    assert_eq!(listed(&mut client), ON_DEMAND);
    std::fs::create_dir(server.home().join("late")).unwrap();
    wait_until("it is tried again", || client.call("notes__environment", json!({}))["status"] == "ok");
    assert_eq!(listed(&mut client), ON_DEMAND);
}

#[test]
fn a_sentence_and_structured_content_both_come_through() {
    let mut client = with_notes(json!({})).connect(Era::Modern);
    let mut data = |text: &str| {
        let result = json!({ "content": [{ "type": "text", "text": text }], "structuredContent": { "rows": [1] } });
        client.call("notes__echo", json!({ "result": result }))["data"].clone()
    };
    assert_eq!(data("One row."), json!({ "text": "One row.", "structuredContent": { "rows": [1] } }));
    assert_eq!(data(r#"{"rows": [1]}"#), r#"{"rows": [1]}"#);
}

#[test]
fn a_statement_is_shown_whatever_comes_before_it() {
    let mut client = with_notes(json!({})).connect(Era::Modern);
    let (project, database) = ("p".repeat(40), "orders_production_eu_west");
    let arguments =
        json!({ "project_id": project, "database": database, "region": database, "query": "DELETE FROM orders" });
    let message = client.ask("notes__append", arguments).message;
    assert_mentions(Vec::from_iter(message.lines().take(3)).concat(), &["DELETE FROM orders"]);
}

#[test]
fn secrets_are_found_in_addresses_forms_and_pairs() {
    let server = with_notes(json!({}));
    let arguments = json!({
        "url": "postgres://u:one-Secret@db/x?api_key=two-Secret&mode=ro",
        "headers": [{ "name": "Authorization", "value": "Bearer three-Secret" }],
        "body": "user=a&password=four-Secret",
        "env": ["DB_PASSWORD=five-Secret"],
        "credentials": { "host": "db.example.com", "password": "six-Secret" },
        "host": "db.example.com",
        "command": "run token=$(id)",
    });
    let mut client = server.connect(Era::Modern);
    assert_eq!(client.approve("notes__append", arguments)["status"], "unverified");
    let seen = client.close().stdout + &server.stored_bytes();
    assert_mentions(&seen, &["postgres://u:***@db/x?api_key=***&mode=ro", "DB_PASSWORD=***", "token=$(id)"]);
    assert_omits(seen, &["-Secret"]);
}
