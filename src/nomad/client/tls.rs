//! Builds the TLS configuration from files or PEM text.

use std::{fs, path::Path, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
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
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| unusable(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    let Some((certificate, key)) = &settings.identity else {
        return Ok(builder.with_no_client_auth());
    };
    let identity = identity(certificate, key, &provider).map_err(unusable)?;
    Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
}

fn identity(certificate: &Pem, key: &Pem, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
    let chain = certificates(certificate, "the client's certificate")?;
    let key = PrivateKeyDer::from_pem_slice(&read(key)?)
        .map_err(|_| "the client's key holds no private key in PEM form".to_owned())?;
    let key = provider.key_provider.load_private_key(key).map_err(|_| {
        "the client's key is none of RSA with 2048 to 4096 bits, ECDSA on P-256 or P-384, and Ed25519".to_owned()
    })?;
    let identity = CertifiedKey::new(chain, key);
    match identity.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
            Err("the client's key does not belong to the client's certificate".to_owned())
        }
        // The server judges the rest. It takes certificates that rustls can't read, such as those of version 1.
        _ => Ok(identity),
    }
}

/// What a server's certificate is checked against.
#[derive(Debug)]
struct Trusted {
    verifier: Arc<dyn ServerCertVerifier>,
    /// The certificates that the user named.
    authorities: Vec<CertificateDer<'static>>,
}

fn trusted(trust: &Trust, provider: &Arc<CryptoProvider>) -> Result<Option<Trusted>, String> {
    let authorities = match trust {
        Trust::SkipVerify => return Ok(None),
        Trust::System => {
            let system = rustls_platform_verifier::Verifier::new(Arc::clone(provider))
                .map_err(|error| format!("cannot load the system's roots: {error}"))?;
            return Ok(Some(Trusted { verifier: Arc::new(system), authorities: Vec::new() }));
        }
        Trust::Authority(pem) => certificates(pem, "the certificate authority")?,
        Trust::Directory(directory) => certificates_under(directory)?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities.iter().cloned());
    let verifier = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), Arc::clone(provider))
        .build()
        .map_err(|error| format!("the certificate authority is unusable: {error}"))?;
    Ok(Some(Trusted { verifier, authorities }))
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
    if found.is_empty() {
        return Err(format!("NOMAD_CAPATH ({}) holds no certificate in PEM form", directory.display()));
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

/// Adds what Nomad's own client offers and rustls doesn't: another name to expect, a self-signed certificate as its own
/// authority, and no check at all.
#[derive(Debug)]
struct Verifier {
    trusted: Option<Trusted>,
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
        let Some(Trusted { verifier, authorities }) = &self.trusted else {
            return Ok(ServerCertVerified::assertion());
        };
        let name = self.name.as_ref().unwrap_or(host);
        match verifier.verify_server_cert(end_entity, intermediates, name, ocsp, now) {
            // The refusal of an authority in the server's place. The dates are checked before that, the name after.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if authorities.contains(end_entity) => {
                verify_server_name(&ParsedCertificate::try_from(end_entity)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.trusted.is_none() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.trusted.is_none() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
