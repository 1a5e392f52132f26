//! `HTTPS_PROXY` and its kin.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use serde_json::json;

use crate::connections::READ;
use crate::harness::{Process, free_port};
use crate::server;
use crate::support::tls::behind_tls;
use crate::support::{Backend, Reply, Server, assert_holds, assert_mentions, assert_omits, wait_until};

#[test]
fn a_socks_proxy_carries_the_request() {
    let backend = Backend::always(Reply::json(200, json!("ann")));
    let (proxy, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), backend.address);
    let address = proxy.local_addr().unwrap();
    let relay = std::thread::spawn(move || {
        let (mut client, mut greeting, mut wish) = (proxy.accept().unwrap().0, [0; 3], [0; 10]);
        client.read_exact(&mut greeting).unwrap();
        client.write_all(&[5, 0]).unwrap();
        client.read_exact(&mut wish).unwrap();
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        let mut upstream = TcpStream::connect(target).unwrap();
        let (mut from, mut to) = (upstream.try_clone().unwrap(), client.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let _ = std::io::copy(&mut client, &mut upstream);
        wish
    });
    // This address is the machine itself, but unlike 127.0.0.1 it is not exempt from a proxy.
    let server =
        server(READ, &backend).env("URL", format!("http://0.0.0.0:{}", target.port())).env("TOOLSPEC_ALLOW_HTTP", "1");
    assert_eq!(server.env("ALL_PROXY", format!("socks5://{address}")).call("me", json!({}))["data"], "ann");
    assert_eq!(relay.join().unwrap()[8..], target.port().to_be_bytes());
}

/// A backend, and a server for each of HTTP and HTTPS that reaches it at an address which is not exempt from a proxy.
fn both_schemes() -> (Backend, [Server; 2]) {
    let backend = Backend::always(Reply::json(200, json!("ann")));
    let identity = rcgen::generate_simple_self_signed(["0.0.0.0".to_owned()]).unwrap();
    let server = server(READ, &backend).env("TOOLSPEC_ALLOW_HTTP", "1");
    let roots = server.home().join("roots.pem");
    std::fs::write(&roots, identity.cert.pem()).unwrap();
    let server = server.env("TOOLSPEC_CA_FILE", roots);
    let urls = [backend.url(), behind_tls(&backend, &identity)];
    (backend, urls.map(|url| server.clone().env("URL", url.replace("127.0.0.1", "0.0.0.0"))))
}

#[test]
fn a_proxy_gets_the_whole_url_of_a_plain_request_unless_the_host_is_exempt() {
    let ((backend, [server, _]), proxy) = (both_schemes(), Backend::always(Reply::json(200, json!("proxy"))));
    let server = server.env("HTTP_PROXY", proxy.url().replace("://", "://ann:p%40ss@"));
    assert_eq!(server.call("me", json!({}))["data"], "proxy");
    let (request, host) = (proxy.last(), format!("0.0.0.0:{}", backend.address.port()));
    assert_eq!(request.line(), format!("GET http://{host}/me"));
    assert_eq!(
        [request.header("host"), request.header("proxy-authorization")],
        [Some(&*host), Some("Basic YW5uOnBAc3M=")]
    );

    assert_eq!(server.env("NO_PROXY", "0.0.0.0").call("me", json!({}))["data"], "ann");
    assert_eq!(backend.last().header("proxy-authorization"), None);
}

#[test]
#[ignore = "needs tinyproxy and microsocks; .ci/run runs it"]
fn real_proxies_carry_both_schemes_and_only_they_see_their_password() {
    let ((backend, servers), [http, socks]) = (both_schemes(), [(); 2].map(|()| free_port()));
    let settings = servers[0].home().join("tinyproxy.conf");
    std::fs::write(&settings, format!("Port {http}\nListen 127.0.0.1\nBasicAuth ann right-one\n")).unwrap();
    let _running = [
        Process::of(Command::new("tinyproxy").args(["-d", "-c"]).arg(settings)),
        Process::of(Command::new("microsocks").args(format!("-i 127.0.0.1 -p {socks} -u ann -P right-one").split(' '))),
    ];
    wait_until("the proxies listen", || {
        [http, socks].iter().all(|port| TcpStream::connect(("127.0.0.1", *port)).is_ok())
    });
    for (scheme, port) in [("http", http), ("socks5", socks), ("socks5h", socks)] {
        for server in &servers {
            let call = |password| {
                server
                    .clone()
                    .env("ALL_PROXY", format!("{scheme}://ann:{password}@127.0.0.1:{port}"))
                    .call("me", json!({}))
            };
            let sent = backend.requests().len();
            let refused = call("wrong-one");
            assert_mentions(&refused, &[r#""status":"failed""#]);
            assert_omits(refused, &["wrong-one"]);
            assert_holds(&call("right-one"), json!({ "status": "ok", "data": "ann" }));
            assert_eq!((backend.requests().len(), backend.last().header("proxy-authorization")), (sent + 1, None));
        }
    }
}
