//! TLS in front of a backend.

use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::Backend;
use super::backend::RUNTIME;

/// Gives the URL of a TLS front for `backend`.
pub fn behind_tls(backend: &Backend, identity: &rcgen::CertifiedKey<rcgen::KeyPair>) -> String {
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    #[allow(deprecated, reason = "ring is the provider that the server is built with")]
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let acceptor =
        TlsAcceptor::from(Arc::new(config.with_single_cert(vec![identity.cert.der().clone()], key.into()).unwrap()));
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (url, inner) = (format!("https://{}", listener.local_addr().unwrap()), backend.address);
    RUNTIME.spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            let handshake = acceptor.accept(connection);
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(inner).await?).await
            });
        }
    });
    url
}
