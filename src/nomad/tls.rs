//! Builds the TLS configuration from files or PEM text.

use std::{fs, path::Path, sync::Arc};

use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use secrecy::ExposeSecret;

use super::{Error, Pem, TlsSettings, Trust};

const AUTHORITY_HINT: &str = "give the authority's certificate in PEM form in `nomad:caFile` or `nomad:caPem` \
                              (or NOMAD_CACERT, NOMAD_CAPATH)";
const IDENTITY_HINT: &str = "give the client's certificate and its unencrypted key in PEM form, in `nomad:certFile` \
                             and `nomad:keyFile` or in `nomad:certPem` and `nomad:keyPem`";

pub(super) fn configure(settings: &TlsSettings) -> Result<ClientConfig, Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly on every platform")]
    let provider = Arc::new(crypto::ring::default_provider());
    let name = settings.server_name.clone().map(ServerName::try_from).transpose().map_err(|error| Error::Setup {
        cause: format!("NOMAD_TLS_SERVER_NAME is unusable: {error}"),
        hint: "set it to a host name, such as server.global.nomad",
    })?;
    let trusted = trusted(&settings.trust, &provider).map_err(|cause| Error::Setup { cause, hint: AUTHORITY_HINT })?;
    let verifier = Arc::new(Verifier { trusted, name, provider: Arc::clone(&provider) });

    let unusable = |cause: String| Error::Setup { cause, hint: IDENTITY_HINT };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| unusable(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    let Some((certificate, key)) = &settings.identity else {
        return Ok(builder.with_no_client_auth());
    };
    let chain = certificates(certificate, "the client's certificate").map_err(unusable)?;
    let key = PrivateKeyDer::from_pem_slice(&read(key).map_err(unusable)?)
        .map_err(|_| unusable("the client's key holds no private key in PEM form".into()))?;
    builder
        .with_client_auth_cert(chain, key)
        .map_err(|error| unusable(format!("the client's key is unusable: {error}")))
}

fn trusted(trust: &Trust, provider: &Arc<CryptoProvider>) -> Result<Option<Arc<dyn ServerCertVerifier>>, String> {
    let authorities = match trust {
        Trust::SkipVerify => return Ok(None),
        Trust::System => {
            let system = rustls_platform_verifier::Verifier::new(Arc::clone(provider));
            return Ok(Some(Arc::new(system.map_err(|error| format!("cannot load the system's roots: {error}"))?)));
        }
        Trust::Authority(pem) => certificates(pem, "the certificate authority")?,
        Trust::Directory(directory) => certificates_under(directory)?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let verifier = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), Arc::clone(provider)).build();
    Ok(Some(verifier.map_err(|error| format!("the certificate authority is unusable: {error}"))?))
}

fn certificates_under(directory: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(directory).follow_links(true) {
        let entry = entry.map_err(|error| format!("cannot read NOMAD_CAPATH: {error}"))?;
        if entry.file_type().is_file() {
            let bytes = read(&Pem::File(entry.into_path()))?;
            found.extend(CertificateDer::pem_slice_iter(&bytes).flatten());
        }
    }
    Ok(found)
}

fn certificates(pem: &Pem, what: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(&read(pem)?).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(format!("{what} holds no certificate in PEM form")),
    }
}

fn read(pem: &Pem) -> Result<Vec<u8>, String> {
    match pem {
        Pem::File(path) => fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display())),
        Pem::Text(text) => Ok(text.expose_secret().as_bytes().to_vec()),
    }
}

/// Adds the two things that Nomad's own client offers and rustls doesn't: another name to expect, and no check at all.
#[derive(Debug)]
struct Verifier {
    trusted: Option<Arc<dyn ServerCertVerifier>>,
    name: Option<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match &self.trusted {
            Some(trusted) => {
                trusted.verify_server_cert(end_entity, intermediates, self.name.as_ref().unwrap_or(host), ocsp, now)
            }
            None => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
