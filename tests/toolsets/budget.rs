//! Results that are too long: what is kept, and how the rest is fetched.

use serde_json::{Value, json};

use crate::BUDGET;
use crate::support::{Backend, Client, Era, Reply, Server, assert_holds, assert_mentions, build, peak_memory};

const SPEC: &str = "
version: 1
server: { name: bulk }
backend: { baseUrl: '${BULK_URL}' }
tools:
  list: { description: A list., http: GET /list, effect: read, rows: . }
  framed: { description: A list in an object., http: GET /framed, effect: read, rows: page.items }
  fetch: { description: Anything., http: GET /fetch, effect: read }
  get_page: { description: The page., http: GET /page, effect: read, returns: { fields: { text: string } } }
  set_page:
    description: Replace the page.
    http: PUT /page
    effect: reversible
    params: { text: string }
    state: { tool: get_page }
    expect: same
    undo: restore
";

fn serving(backend: &Backend) -> Server {
    Server::new(build(SPEC)).env("BULK_URL", backend.url())
}

fn replying(data: &Value) -> (Backend, Client) {
    let backend = Backend::always(Reply::json(200, data.clone()));
    let client = serving(&backend).connect(Era::Modern);
    (backend, client)
}

/// Calls with `arguments` and then with each `next`, and gives the results, none of which may be over the budget.
#[track_caller]
fn follow(client: &mut Client, tool: &str, mut arguments: Value, budget: usize) -> Vec<Value> {
    let mut results = Vec::new();
    while !arguments.is_null() {
        let result = client.call(tool, arguments);
        assert_eq!(result["status"], "ok", "{result}");
        assert!(result.to_string().len() <= budget, "{} bytes", result.to_string().len());
        arguments = result["truncated"]["next"].clone();
        results.push(result);
        assert!(results.len() < 1000, "`next` leads nowhere");
    }
    results
}

fn rows_of(results: &[Value], pointer: &str) -> Vec<Value> {
    results.iter().flat_map(|result| result.pointer(pointer).unwrap().as_array().unwrap().clone()).collect()
}

fn wide_rows(count: usize) -> Value {
    let row = |id: usize| {
        let known = [("id".into(), json!(id)), ("state".into(), json!(["open", "open", "closed"][id % 3]))];
        let others = (0..38).map(|column| (format!("field{column}"), json!(format!("value {id} of {column}"))));
        known.into_iter().chain(others).collect::<Value>()
    };
    (0..count).map(row).collect()
}

#[test]
fn three_hundred_rows_of_40_fields_come_whole_with_a_summary_and_a_way_on() {
    let rows = wide_rows(300);
    let (_backend, mut client) = replying(&rows);
    let results = follow(&mut client, "list", json!({}), BUDGET);
    assert_eq!(Value::from(rows_of(&results, "/data")), rows);

    let shown = results[0]["data"].as_array().unwrap().len();
    let summary = json!({ "id": { "min": 0, "max": 299 }, "state": { "open": 200, "closed": 100 } });
    let next = json!({ "view": { "offset": shown } });
    assert_eq!(results[0]["truncated"], json!({ "shown": shown, "total": 300, "summary": summary, "next": next }));
    assert!(results[0].to_string().len() + rows[shown].to_string().len() >= BUDGET, "another row would have fitted");
}

#[test]
fn no_row_is_lost_at_any_budget_even_beside_a_warning() {
    let rows: Vec<_> = (0..60).map(|id| json!({ "id": id, "text": "字".repeat(id * 7 % 40) })).collect();
    let backend = Backend::always(Reply::json(200, json!({ "page": { "items": rows, "note": "kept" } })));
    let view = json!({ "view": { "fields": ["id", "text", "很".repeat(40)] } });
    for budget in (1000..1300).step_by(37) {
        let mut client = serving(&backend).env("TOOLSPEC_MAX_RESULT_BYTES", budget.to_string()).connect(Era::Modern);
        for arguments in [json!({}), view.clone()] {
            let results = follow(&mut client, "framed", arguments, budget);
            assert_eq!(rows_of(&results, "/data/page/items"), rows);
            assert_eq!(results[0]["data"]["page"]["note"], "kept");
        }
    }
}

#[test]
fn a_view_picks_rows_and_fields() {
    let row = |id: u32| json!({ "id": id, "owner": { "name": "n", "bio": "b" }, "tags": [{ "name": "t", "id": 1 }] });
    let (backend, mut client) = replying(&(0..5).map(row).collect());
    let mut view = |view: Value| client.call("list", json!({ "view": view }));
    let fields = ["id", "owner.name", "tags.name"];
    let next = json!({ "view": { "offset": 4, "limit": 1, "fields": fields } });
    let data = json!([{ "id": 3, "owner": { "name": "n" }, "tags": [{ "name": "t" }] }]);
    let wanted = json!({ "status": "ok", "truncated": { "shown": 1, "total": 5, "next": next }, "data": data });
    assert_eq!(view(json!({ "offset": 3, "limit": 1, "fields": fields })), wanted);
    assert_eq!(view(json!({ "offset": "4" })), json!({ "status": "ok", "data": [row(4)] }));
    assert_eq!(view(json!({ "offset": 99 })), json!({ "status": "ok", "data": [] }));
    assert_holds(&view(json!({ "fields": ["onwer"] })), json!({ "warnings": [{ "fix": "Did you mean owner?" }] }));
    assert_holds(
        &view(json!({ "limit": 0 })),
        json!({ "status": "invalid", "violations": [{ "field": "view.limit" }] }),
    );
    assert_eq!(backend.lines(), ["GET /list"; 4]);
}

#[test]
fn every_incomplete_application_over_500_000_is_found_among_10_000() {
    let backend = Backend::sandbox_with(10_000);
    let is_large = |row: &Value| row["amount"].as_u64().unwrap() > 500_000;
    let page = |page| backend.directly(&format!("GET /loan/applications?pageSize=100&page={page}"), Value::Null);
    let mut all = rows_of(&(1..=100).map(page).collect::<Vec<_>>(), "/list");
    assert_eq!(all.len(), 10_000);
    all.retain(|row| row["status"] == "待补件");
    let wanted: Vec<_> = all.iter().filter(|row| is_large(row)).map(|row| &row["id"]).collect();
    assert!(wanted.len() > 100);

    let mut client = Server::loan(&backend).connect(Era::Legacy);
    let narrow = json!({ "status": "待补件", "pageSize": 100, "view": { "fields": ["id", "amount"] } });
    for arguments in [json!({ "status": "待补件" }), json!({ "status": "待补件", "pageSize": 100 }), narrow] {
        let results = follow(&mut client, "list_applications", arguments.clone(), BUDGET);
        let rows = rows_of(&results, "/data/list");
        assert_eq!(rows.iter().filter(|row| is_large(row)).map(|row| &row["id"]).collect::<Vec<_>>(), wanted);
        assert_eq!((rows.len(), &results[0]["truncated"]["total"]), (all.len(), &json!(all.len())));
        println!("{arguments}: {} of {} rows, in {} calls", wanted.len(), rows.len(), results.len());
    }
}

#[test]
fn a_summary_of_one_page_says_how_many_rows_it_covers() {
    let result = Server::loan(&Backend::sandbox()).call("list_applications", json!({ "pageSize": 100 }));
    assert_holds(&result["truncated"], json!({ "total": 240, "fetched": 100 }));
    let counts = result["truncated"]["summary"]["status"].as_object().unwrap().values();
    assert_eq!(counts.map(|count| count.as_u64().unwrap()).sum::<u64>(), 100);
}

#[test]
fn a_20_mb_reply_is_cut_within_three_times_its_size_in_memory() {
    let row = format!(r#"{{"id":9007199254740993,"text":"{}"}}"#, "some words ".repeat(90));
    let count = 20_000_000 / row.len();
    let list = format!("[{}]", vec![row; count].join(","));
    let text = "a line of a log\n".repeat(1_250_000);
    let backend = Backend::mock(move |request| match request.path() {
        "/list" => Reply::bytes(200, "application/json", list.clone()),
        "/framed" => Reply::bytes(200, "application/json", format!(r#"{{"page":{{"items":[{{"all":{list}}}]}}}}"#)),
        _ => Reply::bytes(200, "text/plain", text.clone()),
    });
    for (tool, wanted) in [
        ("list", json!({ "total": count, "summary": { "id": { "max": 9007199254740993_u64 } }, "next": {} })),
        ("framed", json!({ "shown": 1, "total": 1 })),
        ("fetch", json!({ "unit": "bytes" })),
    ] {
        let mut client = serving(&backend).connect(Era::Legacy);
        let at_rest = peak_memory(client.process_id());
        let result = client.call(tool, json!({}));
        assert!(result.to_string().len() <= BUDGET);
        assert_holds(&result["truncated"], wanted);
        let growth = peak_memory(client.process_id()) - at_rest;
        println!("{tool}: {growth} bytes");
        assert!(growth <= 3 * 20_000_000, "{tool} took {growth} bytes");
    }
}

#[test]
fn a_huge_object_keeps_its_small_members_and_says_what_was_cut() {
    let data = json!({ "id": 7, "history": wide_rows(100), "body": "\"长\n".repeat(5000), "owner": { "name": "n" } });
    let (_backend, mut client) = replying(&data);
    let result = &follow(&mut client, "fetch", json!({}), BUDGET)[0];
    let kept = result["data"]["history"].as_array().unwrap();
    assert_eq!(kept[..], data["history"].as_array().unwrap()[..kept.len()]);
    assert_holds(&result["data"], json!({ "id": 7, "owner": { "name": "n" } }));
    let note =
        json!({ "shown": kept.len(), "total": 100, "unit": "rows", "at": "data.history", "alsoCut": ["data.body"] });
    assert_holds(&result["truncated"], note);
    let start = result["data"]["body"].as_str().unwrap().strip_suffix('…').unwrap();
    assert!(start.len() > 1000 && data["body"].as_str().unwrap().starts_with(start));
}

#[test]
fn a_row_that_is_too_long_alone_is_cut_and_the_next_one_follows() {
    let (_backend, mut client) = replying(&json!([{ "id": 1, "log": "x".repeat(50_000) }, { "id": 2 }]));
    let results = follow(&mut client, "list", json!({}), BUDGET);
    assert_holds(&results.clone().into(), json!([{ "data": [{ "id": 1 }] }, { "data": [{ "id": 2 }] }]));
    assert_mentions(&results[0]["truncated"]["fix"], &["cut", "view.fields"]);
}

#[test]
fn a_huge_frame_does_not_crowd_out_the_rows() {
    let (_backend, mut client) = replying(&json!({ "debug": "x".repeat(50_000), "page": { "items": [1, 2, 3] } }));
    let results = follow(&mut client, "framed", json!({}), BUDGET);
    assert_eq!(rows_of(&results, "/data/page/items"), [1, 2, 3]);
    assert_mentions(&results[0]["truncated"]["fix"], &["cut"]);
}

#[test]
fn zero_lifts_the_budget_and_a_tiny_one_is_refused() {
    let rows = wide_rows(300);
    let backend = Backend::always(Reply::json(200, rows.clone()));
    let whole = serving(&backend).env("TOOLSPEC_MAX_RESULT_BYTES", "0").call("list", json!({}));
    assert_eq!(whole, json!({ "status": "ok", "data": rows }));
    let message = serving(&backend).run(&["call", "list", "--max-result-bytes", "20"]).failed();
    assert_mentions(message, &["1000 or more"]);
}

#[test]
fn a_writes_verdict_is_never_what_is_cut() {
    let text = std::sync::Mutex::new(json!("short"));
    let backend = Backend::mock(move |request| {
        let mut text = text.lock().unwrap();
        if !request.is_write() {
            return Reply::json(200, json!({ "text": *text }));
        }
        if request.json()["text"] != "ignored" {
            *text = request.json()["text"].clone();
        }
        Reply::json(200, wide_rows(100))
    });
    let server = serving(&backend);
    let mut client = server.connect(Era::Modern);
    let mut set = |text: &str| {
        let result = client.call("set_page", json!({ "text": text }));
        assert!(result.to_string().len() <= BUDGET && result["truncated"].is_object(), "{result}");
        result
    };
    let undo = json!({ "tool": "set_page", "arguments": { "text": "short" } });
    let long = "长".repeat(30_000);
    let changes = json!([{ "field": "text", "before": "short" }]);
    assert_holds(&set(&long), json!({ "status": "verified", "changes": changes, "undo": undo }));

    // Half an undo would restore half the text.
    let back = set("short");
    assert_holds(&back, json!({ "status": "verified", "changes": [{ "after": "short" }], "undo": null }));
    assert_mentions(&back["truncated"]["undo"], &["audit log"]);
    assert_eq!(server.audit("write")[1]["detail"]["undo"]["arguments"]["text"], long);

    assert_holds(
        &set("ignored"),
        json!({ "status": "mismatch", "mismatches": [{ "field": "text", "wanted": "ignored" }] }),
    );
}
