//! The public keys that sign workload identities.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use der::{
    Encode, EncodePem,
    asn1::{AnyRef, BitStringRef, ObjectIdentifier, Uint},
    pem::LineEnding,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spki::{AlgorithmIdentifier, SubjectPublicKeyInfoRef};

use super::shape::each;
use crate::{
    error::{Error, Result},
    provider::{Answer, Context, Function, found},
};

/// Reads the public keys with which Nomad signs workload identities, for Vault, Consul or a cloud to trust.
/// Needs Nomad 1.7.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetJwks {}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeySet {
    /// The keys, as JSON Web Keys.
    keys: Vec<Key>,
    /// The same keys in the same order, each as a PEM block of the type `PUBLIC KEY`.
    pem_keys: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Key {
    /// The key's ID.
    #[schemars(extend("nomad" = "kid"))]
    key_id: String,
    /// `RSA`, or `OKP` for an Ed25519 key.
    #[schemars(extend("nomad" = "kty"))]
    key_type: String,
    /// What the key is for: `sig`.
    #[schemars(extend("nomad" = "use"))]
    key_use: String,
    /// The algorithm of its signatures.
    #[schemars(extend("nomad" = "alg"))]
    algorithm: String,
    /// An RSA key's modulus, in base64url.
    #[schemars(extend("nomad" = "n"))]
    modulus: String,
    /// An RSA key's exponent, in base64url.
    #[schemars(extend("nomad" = "e"))]
    exponent: String,
    /// An OKP key's curve.
    #[schemars(extend("nomad" = "crv"))]
    curve: String,
    /// An OKP key's bytes, in base64url.
    x: String,
}

impl Function for GetJwks {
    const TOKEN: &str = "nomad:index/getJwks:getJwks";
    type Output = KeySet;

    async fn call(&self, cx: &Context) -> Answer<KeySet> {
        let keys: Vec<Key> = each(cx.nomad.signing_keys(None).await?)?;
        if keys.is_empty() {
            return Err(Error::new("the cluster has no signing keys").hint("a new cluster makes one soon; run again"));
        }
        found("nomad-jwks", KeySet { pem_keys: keys.iter().map(Key::pem).collect::<Result<_>>()?, keys })
    }
}

/// RFC 3279.
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
/// RFC 8410.
const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");

impl Key {
    fn pem(&self) -> Result<String> {
        self.subject_public_key_info().ok_or_else(|| {
            Error::new(format_args!("signing key `{}` is neither a valid RSA key nor an Ed25519 key", self.key_id))
                .hint("read the keys from Nomad's `/.well-known/jwks.json` instead")
        })
    }

    /// The key as PEM text, or `None` if it is malformed or of another type.
    fn subject_public_key_info(&self) -> Option<String> {
        let bytes = |text: &str| URL_SAFE_NO_PAD.decode(text).ok();
        let positive = |text: &str| Uint::new(&bytes(text).filter(|digits| digits.iter().any(|byte| *byte != 0))?).ok();
        let (oid, parameters, key) = match (self.key_type.as_str(), self.curve.as_str()) {
            ("RSA", _) => {
                (RSA, Some(AnyRef::NULL), [positive(&self.modulus)?, positive(&self.exponent)?].to_der().ok()?)
            }
            ("OKP", "Ed25519") => (ED25519, None, bytes(&self.x).filter(|key| key.len() == 32)?),
            _ => return None,
        };
        let info = SubjectPublicKeyInfoRef {
            algorithm: AlgorithmIdentifier { oid, parameters },
            subject_public_key: BitStringRef::from_bytes(&key).ok()?,
        };
        info.to_pem(LineEnding::LF).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example of RFC 8410, section 10.1. RSA keys are checked end to end, by OpenSSL.
    #[test]
    fn an_ed25519_key_becomes_pem() {
        let x = "Gb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE".into();
        let key = Key { key_type: "OKP".into(), curve: "Ed25519".into(), x, ..Key::default() };
        let line = "MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE=";
        assert_eq!(key.pem().unwrap(), format!("-----BEGIN PUBLIC KEY-----\n{line}\n-----END PUBLIC KEY-----\n"));
    }

    #[test]
    fn any_other_key_is_an_error() {
        for (kind, curve, x) in [("EC", "P-256", "AQAB"), ("OKP", "Ed25519", "AQAB"), ("RSA", "", "")] {
            let key = Key { key_type: kind.into(), curve: curve.into(), x: x.into(), ..Key::default() };
            assert!(key.pem().is_err(), "{kind}");
        }
    }
}
