//! The console, as far as it can be seen without a browser.

use serde_json::json;

use crate::harness::{Console, Service, freeze, shop};
use crate::support::{Backend, Server, assert_mentions, assert_omits};

#[test]
fn nothing_is_shown_or_changed_without_the_sign_in() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    let (service, console, other) = (Service::start(&server, &[]), Console::start(&server), Console::start(&server));
    service.key("alice").call("submit_risk_action", freeze(10002)).expect(202);
    let (folder, form) = (&console.folder, console.form("waiting", &[("verdict", "approve")]));
    let token = |console: &Console| console.link.rsplit_once('=').unwrap().1.to_owned();
    let nobody = &console.anonymous;
    for path in ["/", "/?token=", &format!("/?token={}", token(&other)), "/waiting"] {
        let response = nobody.get(path).expect(401);
        assert_omits(format!("{response:?}"), &["set-cookie", folder]);
    }
    let with_cookie = |value: &str| nobody.header("cookie", &format!("toolspec_console={value}"));
    for stranger in [nobody.clone(), nobody.key("carol"), with_cookie(""), with_cookie(&token(&console))] {
        for page in ["waiting", "live", "grants", "audit"] {
            assert_omits(stranger.get(&format!("{folder}{page}")).expect(401).text, &["李四"]);
        }
        stranger.post(&format!("{folder}answer"), form.clone()).expect(401);
    }
    service.key("alice").call("submit_risk_action", freeze(10002)).expect(202);

    let welcome = nobody.header("x-forwarded-proto", "https").get(&format!("/?token={}", token(&console)));
    assert_mentions(
        welcome.header("set-cookie").unwrap(),
        &["HttpOnly", "SameSite", "Secure", &format!("Path={folder}")],
    );
    assert!(console.link.starts_with("http://127.0.0.1:"));
}

#[test]
fn another_site_can_neither_submit_a_form_nor_frame_the_page() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    let (service, console) = (Service::start(&server, &["--toolsets", "users"]), Console::start(&server));
    service.key("alice").call("submit_risk_action", freeze(10002)).expect(202);
    service.key("alice").call("request_toolset", crate::harness::wish("accounts")).expect(403);
    let answer = console.form("waiting", &[("verdict", "approve")]);
    for (action, form) in
        [("answer", answer), ("grants", console.form("grants", &[("change", "grant"), ("note", "x")]))]
    {
        let (path, (_, without_token)) = (format!("{}{action}", console.folder), form.split_once('&').unwrap());
        console.submit(action, without_token).expect(403);
        console.submit(action, &format!("csrf=0&{without_token}")).expect(403);
        console.signed_in.header("origin", "http://127.0.0.1:1").post(&path, form.clone()).expect(403);
        console.signed_in.header("host", "other.example").post(&path, form.clone()).expect(403);
        console.signed_in.get(&format!("{path}?{form}"));
    }
    assert_eq!((server.audit("approval").len(), server.audit("grant").len()), (0, 1));

    let page = console.signed_in.get(&format!("{}waiting", console.folder));
    assert_mentions(page.header("content-security-policy").unwrap(), &["frame-ancestors 'none'", "script-src 'self';"]);
    assert_eq!((page.header("x-frame-options"), page.header("cache-control")), (Some("DENY"), Some("no-store")));
}

#[test]
fn a_request_is_shown_whole_in_the_specs_language_and_as_text() {
    let (_backend, server) = shop();
    let (service, console) = (Service::start(&server, &[]), Console::start(&server));
    let alice = service.key("alice").header("user-agent", "<i>agent</i>");
    alice.call("refund_order", json!({ "id": "A-7", "reason": "<b>now</b>\u{202e}" })).expect(202);
    let waiting = console.page("waiting");
    let parts =
        ["Refund order A-7", "already been shipped", "cannot be undone", "<del>&quot;shipped", "<ins>&quot;refunded"];
    assert_mentions(&waiting, &parts);
    assert_mentions(&waiting, &[r#"lang="en""#, "Time left", "Example Books Ltd", "alice"]);
    console.submit("answer", &console.form("waiting", &[("verdict", "decline"), ("reason", "<u>no</u>")])).expect(303);
    for page in [waiting, console.page("audit")] {
        assert_mentions(&page, &["&lt;b&gt;now", "&lt;i&gt;agent", r"\u202e"]);
        assert_omits(page, &["<b>now", "<i>", "<u>", "\u{202e}"]);
    }
    assert_omits(console.page("audit?tool=%22%3E%3Cu%3E"), &["<u>"]);
    assert_mentions(Console::start(&Server::bundled()).page("waiting"), &[r#"lang="zh-Hans""#, "没有待审批的请求"]);
}
