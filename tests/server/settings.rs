//! Settings as people really type them, and the way to the backend.

use rongedie_sandbox::{ADMIN_PASSWORD, ADMIN_USER};
use serde_json::json;

use crate::support::tls::behind_tls;
use crate::support::{Backend, Era, Reply, Server, assert_holds, assert_mentions, assert_omits, build};

#[test]
fn every_spelling_of_the_base_url_reaches_the_same_paths() {
    for suffix in ["", "/", "/api/v1", "/api/v1/", "/api/v1 ", "/api/v1\r"] {
        let backend = Backend::sandbox();
        let server =
            Server::loan(&backend).env("RONGEDIE_BASE_URL", backend.url() + suffix).env("TOOLSPEC_CONFIRM", "client");
        let change = json!({ "oldPassword": "a-guess", "newPassword": "a-new-password" });
        server.connect(Era::Modern).call("change_password", change);
        assert_eq!(backend.lines(), ["POST /api/v1/admin/login", "POST /auth/change-password"], "{suffix:?}");
    }
}

#[test]
fn a_base_url_keeps_the_path_that_it_is_mounted_under() {
    for suffix in ["/gateway", "/gateway/api/v1/"] {
        let backend = Backend::always(Reply::envelope(0, json!({ "token": "a-token" }), ""));
        Server::loan(&backend).env("RONGEDIE_BASE_URL", backend.url() + suffix).call("get_settings", json!({}));
        assert_eq!(backend.last().path(), "/gateway/api/v1/settings");
    }
}

#[test]
fn a_line_end_is_no_part_of_a_setting() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend).env("RONGEDIE_ADMIN_USER", format!("{ADMIN_USER}\r"));
    server.env("RONGEDIE_ADMIN_PASSWORD", format!("{ADMIN_PASSWORD}\n")).run(&["call", "get_settings"]).succeeded();
}

#[test]
fn the_flag_replaces_the_specs_base_url() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend).without("RONGEDIE_BASE_URL");
    server.run(&["call", "get_settings", "--base-url", &backend.url()]).succeeded();
}

#[test]
fn missing_settings_are_named_together() {
    let names = ["RONGEDIE_BASE_URL", "RONGEDIE_ADMIN_USER", "RONGEDIE_ADMIN_PASSWORD"];
    for command in [&["serve"][..], &["smoke"], &["call", "get_settings"]] {
        let message = Server::bundled().env("RONGEDIE_ADMIN_USER", "").run(command).failed();
        assert!(message.lines().any(|line| names.iter().all(|name| line.contains(name))), "{message}");
    }
}

#[test]
fn a_placeholder_that_was_not_filled_in_is_a_missing_setting() {
    let backend = Backend::sandbox();
    for text in ["${LOAN_PW}", "${LOAN_PW:-}", "${LOAN_PW:-hunter2}", " ${LOAN_PW}\r", "a-${LOAN_PW}", "${env:LOAN_PW}"]
    {
        let message = Server::loan(&backend).env("RONGEDIE_ADMIN_PASSWORD", text).run(&["serve"]).failed();
        assert_mentions(&message, &["missing settings: RONGEDIE_ADMIN_PASSWORD", "LOAN_PW}", "not filled in"]);
        assert_omits(message, &["hunter2"]);
    }
    assert!(backend.requests().is_empty());
    Server::loan(&backend).env("RONGEDIE_ADMIN_PASSWORD", "pa${ss}word").call("get_settings", json!({}));
    assert_eq!(backend.last().json()["password"], "pa${ss}word");
}

const HEADERS: &str = r#"
version: 1
server: { name: headers }
backend:
  baseUrl: "${URL}"
  headers: { X-Region: "${REGION:-eu}", X-Api-Key: "${KEY:-}", X-Jwt: "${JWT:-}", X-Otp: "000000" }
tools:
  get:
    description: Get
    http: GET /
    effect: read
    rules: [{ id: a, check: "env.JWT != 'none'", error: A, fix: B }]
"#;

#[test]
fn an_optional_setting_that_was_not_filled_in_takes_its_default() {
    let backend = Backend::always(Reply::json(200, json!({})));
    let server = Server::new(build(HEADERS)).env("URL", backend.url());
    let output = server.env("REGION", "${REGION}").env("KEY", "${KEY}").run(&["call", "get"]);
    assert_mentions(&output.stderr, &["REGION counts as unset", "KEY counts as unset"]);
    assert_eq!((backend.last().header("x-region"), backend.last().header("x-api-key")), (Some("eu"), None));
}

#[test]
fn a_header_that_only_sounds_secret_is_masked_and_refuses_no_spec() {
    let backend = Backend::mock(|request| Reply::json(200, json!({ "got": request.header("x-jwt") })));
    let server = Server::new(build(HEADERS)).env("URL", backend.url()).env("JWT", "hunter-42-hunter");
    assert_eq!(server.call("get", json!({}))["data"]["got"], "***");
}

#[test]
fn an_option_that_was_not_filled_in_is_never_guessed_where_that_could_do_harm() {
    let backend = Backend::sandbox();
    let server = Server::loan(&backend);
    for option in ["store", "read-only", "toolsets", "hide-personal", "sandbox", "base-url", "backend-id", "servers"] {
        let name = format!("TOOLSPEC_{}", option.to_uppercase().replace('-', "_"));
        for text in ["${X}", "${X:-}", "${X}/file"] {
            assert_mentions(server.clone().env(&name, text).run(&["serve"]).failed(), &[&name, "${X}"]);
        }
    }
    for flag in ["--store", "--toolsets", "--backend-id", "--timeout"] {
        for arguments in [&[flag, "${X}"][..], &["audit", flag, "${X}"], &[&format!("{flag}=${{X}}"), "tools"]] {
            assert_mentions(server.run(arguments).failed(), &[flag, "${X}"]);
        }
    }
    assert_mentions(server.run(&["console", "--name", "${X}"]).failed(), &["--name", "${X}"]);
    assert_eq!(std::fs::read_dir(server.home()).unwrap().count(), 0);

    server.clone().env("TOOLSPEC_STORE", "${X}").run(&["tools", "--store", "named.db"]).succeeded();
    let output = server.env("TOOLSPEC_TIMEOUT", "${X}").run(&["call", "get_settings"]);
    assert_mentions(&output.stderr, &["TOOLSPEC_TIMEOUT counts as unset"]);
    output.succeeded();
}

#[test]
fn a_bad_setting_is_named_at_start_up() {
    let backend = Backend::sandbox();
    let cases = [
        ("RONGEDIE_BASE_URL", backend.address.to_string(), "http"),
        ("RONGEDIE_BASE_URL", format!("ftp://{}", backend.address), "http"),
        ("RONGEDIE_BASE_URL", format!("http://admin:hunter2@{}", backend.address), "password"),
        ("TOOLSPEC_TIMEOUT", "soon".into(), "--timeout"),
        ("TOOLSPEC_TIMEOUT", "0".into(), "--timeout"),
        ("TOOLSPEC_MAX_IN_FLIGHT", "0".into(), "--max-in-flight"),
        ("TOOLSPEC_CONFIRM", "nobody".into(), "--confirm"),
    ];
    for (name, value, mention) in cases {
        let message = Server::loan(&backend).env(name, value).run(&["serve"]).failed();
        assert_mentions(&message, &[mention]);
        assert_omits(message, &["hunter2"]);
    }
    assert!(backend.requests().is_empty());
}

#[test]
fn loopback_does_not_go_through_a_proxy() {
    let (backend, proxy) = (Backend::sandbox(), Backend::always(Reply::empty(502)));
    let server = Server::loan(&backend).env("HTTP_PROXY", proxy.url()).env("ALL_PROXY", proxy.url());
    assert_eq!(server.call("get_settings", json!({}))["status"], "ok");
    assert!(proxy.requests().is_empty());
}

#[test]
fn https_works_with_a_trusted_certificate_only() {
    let [ours, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let backend = Backend::sandbox();
    let server = Server::loan(&backend).env("RONGEDIE_BASE_URL", behind_tls(&backend, &ours));
    let trusting = |certificate: &rcgen::Certificate| {
        let roots = server.home().join("roots.pem");
        std::fs::write(&roots, certificate.pem()).unwrap();
        server.clone().env("SSL_CERT_FILE", roots).call("get_settings", json!({}))
    };

    let refused = trusting(&other.cert);
    assert_eq!(refused["status"], "failed");
    assert_mentions(refused, &["certificate"]);
    assert!(backend.requests().is_empty());
    assert_holds(&trusting(&ours.cert), json!({ "status": "ok" }));
}
