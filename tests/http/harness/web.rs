//! A blocking HTTP client for one server.

use std::io::{Read, Write};
use std::net::TcpStream;

use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Client, Method};
use serde_json::Value;

use super::secret;
use crate::support::PATIENCE;
use crate::support::backend::RUNTIME;

#[derive(Clone)]
pub struct Web {
    client: Client,
    url: String,
    headers: HeaderMap,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Web {
    pub fn new(url: &str) -> Self {
        #[allow(deprecated, reason = "ring is the provider that the server is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        Self { client: client.timeout(PATIENCE).build().unwrap(), url: url.into(), headers: HeaderMap::new() }
    }

    pub fn key(&self, name: &str) -> Self {
        self.header("authorization", &format!("Bearer {}", secret(name)))
    }

    pub fn header(&self, name: &'static str, value: &str) -> Self {
        let mut changed = self.clone();
        changed.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        changed
    }

    /// Over REST.
    pub fn call(&self, tool: &str, arguments: Value) -> Response {
        self.post(&format!("/tools/{tool}"), arguments.to_string())
    }

    pub fn get(&self, path: &str) -> Response {
        self.send(Method::GET, path, "")
    }

    pub fn post(&self, path: &str, body: impl Into<Vec<u8>>) -> Response {
        self.send(Method::POST, path, body)
    }

    pub fn send(&self, method: Method, path: &str, body: impl Into<Vec<u8>>) -> Response {
        let response = self.open(method, path, body).unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Response { status, headers, text: RUNTIME.block_on(response.text()).unwrap() }
    }

    /// As far as the response's headers.
    pub fn open(&self, method: Method, path: &str, body: impl Into<Vec<u8>>) -> reqwest::Result<reqwest::Response> {
        let request = self.client.request(method, format!("{}{path}", self.url)).headers(self.headers.clone());
        RUNTIME.block_on(async { request.body(body.into()).send().await })
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// A POST on a bare connection. `rest` is the last headers, and as much of the body as is to be sent.
    pub fn begin_post(&self, path: &str, rest: &str) -> TcpStream {
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap())).collect();
        let mut stream = self.connect();
        stream.write_all(format!("POST {path} HTTP/1.1\r\nhost: localhost\r\n{headers}{rest}").as_bytes()).unwrap();
        stream
    }

    /// All that comes until the server closes the connection.
    pub fn read_out(mut stream: TcpStream) -> String {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        text
    }
}

impl Response {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}
