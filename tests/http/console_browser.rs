//! The console in Chromium, with two approvers, `ann` and `ben`. Each test runs the story of its name in `browser/`.

use std::process::Command;

use serde_json::json;

use crate::harness::{Console, Service, secret, shop, succeed};
use crate::outside::NODE_FOLDER;
use crate::support::{Backend, Reply, Server, assert_holds};

/// Some toolsets are left off, so that they can be asked for.
const TOOLSETS: [&str; 2] = ["--toolsets", "applications,users,products"];

fn browse(server: &Server, flags: &[&str], story: &str) {
    let service = Service::start(server, &[flags, &["--max-writes-per-minute", "0"]].concat());
    let consoles = ["ann", "ben"].map(|name| Console::of(server, name));
    let arguments = ["browser.js", story, &consoles[0].link, &consoles[1].link, &service.url, &secret("")];
    succeed(Command::new("node").args(arguments).current_dir(NODE_FOLDER));
}

/// Each story with the number of writes that may reach the backend in it, and any more flags.
macro_rules! stories {
    ($($story:ident: $writes:literal $(, $flag:literal)*;)*) => {$(
        #[test]
        #[ignore = "needs Chromium and Node; .ci/run runs it"]
        fn $story() {
            let backend = Backend::sandbox_with(120);
            browse(&Server::loan(&backend), &[&TOOLSETS[..], &[$($flag),*]].concat(), stringify!($story));
            assert_eq!(backend.writes().len(), $writes);
        }
    )*};
}

stories! {
    a_late_answer_is_told_what_happened: 1;
    an_answer_after_expiry_is_told_so: 0, "--ask-timeout", "8";
    both_see_that_a_no_in_time_won: 0;
    an_unspent_yes_is_listed_and_taken_back: 0;
    the_grants_page_and_an_open_card_are_one_state: 0;
    a_no_in_the_client_shows_on_an_open_card: 0;
    a_card_says_why_it_came_back: 1;
    a_double_click_is_one_action: 0;
    an_overtaken_request_is_marked: 1;
    on_a_phone_what_a_button_approves_is_in_view: 0;
    a_lost_answer_is_said_on_the_card: 0;
    a_looping_key_does_not_hide_another: 0;
    each_kind_of_grant_says_what_it_is: 0;
    a_request_for_the_reads_says_so: 0, "--read-only";
    one_of_a_hundred_is_found_and_judged_on_a_phone: 1;
    the_log_is_searched_and_read: 1;
}

#[test]
#[ignore = "needs Chromium and Node; .ci/run runs it"]
fn nothing_disturbs_a_person_who_is_typing() {
    let backend = Backend::sandbox();
    backend.intercept(|request, origin| {
        let reply = origin(request).value().to_string();
        Reply::bytes(200, "application/json", reply.replace("张三", "<script>alert(1)</script>"))
    });
    let server = Server::loan(&backend);
    browse(&server, &TOOLSETS, "nothing_disturbs_a_person_who_is_typing");
    let by_console = json!({ "tool": "submit_approval", "status": "verified", "approval": { "by": "ben" } });
    assert_holds(&json!(server.audit("write")), json!([by_console]));
}

#[test]
#[ignore = "needs Chromium and Node; .ci/run runs it"]
fn it_works_in_english_and_without_scripts() {
    let (backend, server) = shop();
    browse(&server, &[], "it_works_in_english_and_without_scripts");
    assert_eq!(backend.writes().len(), 0);
}
