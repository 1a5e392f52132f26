//! `--ca-file` and `--client-cert`: whom to trust besides the system's authorities, and who we are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use rustls::CertificateError::{NotValidForName, NotValidForNameContext};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use rustls_platform_verifier::Verifier;

#[derive(Args, Clone, Default)]
pub struct Tls {
    /// Also trust these certificates (PEM): a private authority's, or a server's own self-signed one
    #[arg(long, global = true, env = "TOOLSPEC_CA_FILE", value_name = "FILE")]
    pub(crate) ca_file: Option<PathBuf>,
    /// Show this certificate (PEM) to the backend. The file holds its key too, unless --client-key does
    #[arg(long, global = true, env = "TOOLSPEC_CLIENT_CERT", value_name = "FILE")]
    pub(crate) client_cert: Option<PathBuf>,
    /// The private key of --client-cert (PEM, without a passphrase)
    #[arg(long, global = true, env = "TOOLSPEC_CLIENT_KEY", value_name = "FILE", requires = "client_cert")]
    pub(crate) client_key: Option<PathBuf>,
}

/// What is checked of a server's certificate. Only a database's URL can ask for less than all.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code))]
pub enum Scrutiny {
    None,
    Issuer,
    IssuerAndName,
    /// The same, unless the certificate itself is among those that are trusted.
    PinnedOrAll,
}

/// The system's verifier, and certificates that are trusted as they are. One from `openssl req -x509` is marked as an
/// authority's and names no host, so no verifier would accept it from a server.
#[derive(Debug)]
struct Trust {
    pinned: Vec<CertificateDer<'static>>,
    system: Verifier,
    scrutiny: Scrutiny,
}

impl Tls {
    /// For a service other than the backend.
    pub fn without_identity(&self) -> Self {
        Self { ca_file: self.ca_file.clone(), ..Self::default() }
    }

    /// Reads the files, so that a fault in one shows at the start.
    pub fn check(&self) -> Result<()> {
        if self.ca_file.is_some() || self.client_cert.is_some() { self.config().map(drop) } else { Ok(()) }
    }

    pub(super) fn config(&self) -> Result<ClientConfig> {
        self.config_with(Scrutiny::PinnedOrAll)
    }

    pub(crate) fn config_with(&self, scrutiny: Scrutiny) -> Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()?;
        let mut pinned = self.ca_file.as_deref().map_or(Ok(Vec::new()), |path| certificates(path, "--ca-file"))?;
        let system = Verifier::new_with_extra_roots(pinned.clone(), builder.crypto_provider().clone())?;
        // The verifier reads this file for authorities, and passes over it if it cannot.
        pinned.extend(
            std::env::var_os("SSL_CERT_FILE").and_then(|it| certificates(it.as_ref(), "").ok()).unwrap_or_default(),
        );
        let builder =
            builder.dangerous().with_custom_certificate_verifier(Arc::new(Trust { pinned, system, scrutiny }));
        let Some(path) = &self.client_cert else { return Ok(builder.with_no_client_auth()) };
        let (chain, key_path) = (certificates(path, "--client-cert")?, self.client_key.as_ref().unwrap_or(path));
        let key = PrivateKeyDer::from_pem_file(key_path).with_context(|| {
            format!("{} gives no private key without a passphrase. --client-key names its file", key_path.display())
        })?;
        builder.with_client_auth_cert(chain, key).context("the key does not go with --client-cert")
    }
}

fn certificates(path: &Path, flag: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.with_context(|| format!("cannot read {}, which {flag} names", path.display()))?;
    ensure!(!all.is_empty(), "{}, which {flag} names, holds no certificate in PEM", path.display());
    Ok(all)
}

/// Comes before the exporter of traces builds its own HTTP client.
#[cfg(feature = "otel")]
pub fn choose_tls() {
    // An error here only means that a provider is already installed.
    let _ = provider().install_default();
}

#[allow(deprecated, reason = "the post-quantum provider is a far larger C build")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// What to do about a failure of TLS. `None` for any other error.
pub(super) fn advice(error: &(dyn std::error::Error + 'static)) -> Option<&'static str> {
    let mut causes = std::iter::successors(Some(error), |error| match error.downcast_ref::<std::io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => error.source(),
    });
    Some(match causes.find_map(|cause| cause.downcast_ref())? {
        rustls::Error::InvalidCertificate(_) => {
            "Ask a person to check its certificate. A private one goes in --ca-file."
        }
        rustls::Error::AlertReceived(_) => "Ask a person whether it needs a certificate of ours (--client-cert).",
        _ => "Ask a person to check that it speaks HTTPS at this address.",
    })
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let is_pinned = self.scrutiny != Scrutiny::IssuerAndName && self.pinned.iter().any(|pinned| pinned == own);
        if self.scrutiny == Scrutiny::None || is_pinned {
            return Ok(ServerCertVerified::assertion());
        }
        match self.system.verify_server_cert(own, chain, name, ocsp, now) {
            // The name is checked last.
            Err(rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
                if self.scrutiny == Scrutiny::Issuer =>
            {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.system.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.system.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.system.supported_verify_schemes()
    }
}
