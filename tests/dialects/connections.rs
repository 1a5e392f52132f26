//! Signatures, certificates, and what goes over a connection.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener};
use std::process::Command;
use std::sync::mpsc;

use serde_json::json;
use toolspec::runtime::{hex, hmac_sha256};
use toolspec_build::Source;

use crate::harness::{Nginx, free_port, succeed};
use crate::support::build::build_source;
use crate::support::{Backend, Era, PATIENCE, Reply, Server, assert_holds, assert_mentions, assert_omits, build};
use crate::{server, spec};

pub const READ: &str = "tools:\n  me: { description: The caller., http: GET /me, effect: read }";

const SIGNED: &str = r#"
  auth: { sign: { function: sign, with: { keyId: "${KEY_ID}", secret: "${SECRET}" } } }
tools:
  find: { description: Finds., http: GET /find, effect: read, params: { q: string } }
  upload: { description: Uploads., http: POST /files, effect: irreversible, unverifiable: No read., encoding: multipart, params: { file: file } }
"#;

const FUNCTIONS: &str = r#"
use toolspec::runtime::{Outgoing, hex, hmac_sha256};

pub fn sign(request: &mut Outgoing) {
    assert!(request.url.query() != Some("q=panic"));
    let key_id = request.with("keyId");
    request.url.query_pairs_mut().append_pair("key", key_id);
    let line = format!("{} {}?{}", request.method, request.url.path(), request.url.query().unwrap_or_default());
    let signature = hmac_sha256(request.with("secret"), [line.as_bytes(), request.body].concat());
    request.set_header("X-Signature", &hex(&signature));
}
"#;

#[test]
fn each_request_is_signed_as_it_leaves() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("signed");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("functions.rs"), FUNCTIONS).unwrap();
    std::fs::write(folder.join("tools.yaml"), spec(SIGNED)).unwrap();
    let backend = Backend::mock(|request| {
        let wanted = hex(&hmac_sha256("the-signing-secret", [request.line().as_bytes(), &request.body].concat()));
        Reply::json(if request.header("x-signature") == Some(&wanted) { 200 } else { 401 }, json!("the-signing-secret"))
    });
    let server =
        Server::new(build_source(&Source::read(&folder.join("tools.yaml")).unwrap())).env("URL", backend.url());
    let server = server.env("KEY_ID", "k1").env("SECRET", "the-signing-secret").env("TOOLSPEC_CONFIRM", "client");
    let mut client = server.connect(Era::Modern);
    assert_eq!(client.call("find", json!({ "q": "a b" })), json!({ "status": "ok", "data": "***" }));
    assert_eq!(backend.last().line(), "GET /find?q=a%20b&key=k1");
    assert_eq!(client.call("upload", json!({ "file": { "name": "a.txt", "text": "hi" } }))["status"], "unverified");
    assert_mentions(client.call("find", json!({ "q": "panic" })), &["panicked", "Nothing was sent"]);
    assert_eq!(backend.lines().len(), 2);
}

/// Answers each request with the number of its connection, and closes that after `per_connection` requests.
fn counting_connections(per_connection: usize) -> (String, mpsc::Receiver<()>) {
    let (listener, (closing, closed)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (stream, number) in listener.incoming().map_while(Result::ok).zip(1..) {
            let ends = BufReader::new(&stream).lines().map_while(Result::ok).filter(String::is_empty);
            for _ in ends.take(per_connection) {
                let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 1";
                (&stream).write_all(format!("{head}\r\n\r\n{number}").as_bytes()).unwrap();
            }
            // The server has noticed once it closes its own side.
            stream.shutdown(Shutdown::Write).unwrap();
            let _ = std::io::copy(&mut &stream, &mut std::io::sink());
            let _ = closing.send(());
        }
    });
    (url, closed)
}

#[test]
fn a_connection_is_used_again_until_the_backend_closes_it() {
    let tools =
        "tools:\n  ring: { description: Rings., http: POST /bell, effect: irreversible, unverifiable: No read. }";
    let (url, closed) = counting_connections(2);
    let mut client = Server::new(build(&spec(tools))).env("URL", url).connect(Era::Modern);
    assert_eq!([(); 2].map(|()| client.approve("ring", json!({}))["data"].clone()), [1, 1]);
    closed.recv_timeout(PATIENCE).unwrap();
    assert_holds(&client.approve("ring", json!({})), json!({ "status": "unverified", "data": 2 }));
}

#[test]
fn a_compressed_reply_counts_only_if_it_is_whole() {
    let packed = |text: &str| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(text.as_bytes()).unwrap();
        gzip.finish().unwrap()
    };
    let backend = Backend::always(Reply::empty(200));
    let mut client = server(READ, &backend).connect(Era::Modern);
    let whole = packed("12345");
    for (body, data) in [
        ([packed("123"), packed("45")].concat(), json!(12345)),
        ([&whole[..], b"\n\0\0"].concat(), json!(12345)),
        (whole[..whole.len() - 4].to_vec(), json!(null)),
        (b"12345".to_vec(), json!(null)),
    ] {
        let reply = Reply::bytes(200, "application/json", body).header("content-encoding", "gzip");
        backend.intercept(move |_, _| reply.clone());
        let status = if data.is_null() { "failed" } else { "ok" };
        assert_holds(&client.call("me", json!({})), json!({ "status": status, "data": data }));
    }
    assert_eq!(backend.last().header("accept-encoding"), Some("gzip"));
}

#[test]
fn a_file_that_holds_no_certificate_stops_the_start() {
    let server = server(READ, &Backend::always(Reply::empty(200)));
    std::fs::write(server.home().join("notes.txt"), "hello").unwrap();
    for (flag, file, cause) in
        [("--ca-file", "nowhere.pem", "cannot read"), ("--client-cert", "notes.txt", "holds no certificate")]
    {
        assert_mentions(server.run(&["call", "me", flag, file]).failed(), &[cause, flag, file]);
    }
}

#[test]
#[ignore = "needs nginx and openssl; .ci/run runs it"]
fn nginx_is_trusted_by_its_own_certificate_or_a_private_authority_and_gets_ours() {
    let server = server(READ, &Backend::always(Reply::empty(200)));
    let (home, ports) = (server.home().display().to_string(), [(); 3].map(|()| free_port()));
    let make = |name: &str, more: &str| {
        let line =
            format!("req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
        succeed(Command::new("openssl").args(line.split_whitespace()).current_dir(&home));
    };
    ["plain", "other", "authority"].into_iter().for_each(|name| make(name, ""));
    let issued =
        "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    ["issued", "client"].into_iter().for_each(|name| make(name, issued));
    let site = |port: u16, name: &str, more: &str| {
        let keys = format!("ssl_certificate {home}/{name}.pem; ssl_certificate_key {home}/{name}.key;");
        format!(
            "server {{ listen 127.0.0.1:{port} ssl; {keys} {more} location / {{ return 200 \"hello $ssl_client_s_dn\"; }} }}"
        )
    };
    let mutual = format!("ssl_client_certificate {home}/authority.pem; ssl_verify_client on;");
    let _nginx = Nginx::start(
        ports[2],
        &[site(ports[0], "plain", ""), site(ports[1], "issued", ""), site(ports[2], "issued", &mutual)].concat(),
    );
    let call = |site: usize, flags: &str| {
        let url = format!("https://127.0.0.1:{}", ports[site]);
        let arguments = Vec::from_iter(["call", "me"].into_iter().chain(flags.split_whitespace()));
        server.clone().env("URL", url).run(&arguments).stdout
    };
    for (site, flags) in [(0, "--ca-file plain.pem"), (1, "--ca-file authority.pem")] {
        assert_mentions(call(site, flags), &["hello"]);
        for flags in ["", "--ca-file other.pem"] {
            assert_mentions(call(site, flags), &["failed", "--ca-file"]);
        }
    }
    assert_omits(call(2, "--ca-file authority.pem"), &["hello"]);
    assert_mentions(
        call(2, "--ca-file authority.pem --client-cert client.pem --client-key client.key"),
        &["hello CN=client"],
    );
}
