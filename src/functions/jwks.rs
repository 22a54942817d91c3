//! The public keys that sign workload identities.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shape::each;
use crate::{
    error::{Error, Result},
    nomad::Request,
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
        #[derive(Deserialize)]
        struct Reply {
            keys: Option<Vec<Value>>,
        }
        let keys: Vec<Key> =
            each(cx.nomad.json::<Reply>(Request::jwks().since("1.7")).await?.keys.unwrap_or_default())?;
        if keys.is_empty() {
            return Err(Error::new("the cluster has no signing keys").hint("a new cluster makes one soon; run again"));
        }
        found("nomad-jwks", KeySet { pem_keys: keys.iter().map(Key::pem).collect::<Result<_>>()?, keys })
    }
}

const INTEGER: u8 = 0x02;
const BIT_STRING: u8 = 0x03;
const SEQUENCE: u8 = 0x30;
/// The contents of an `AlgorithmIdentifier`: 1.2.840.113549.1.1.1 with null parameters (RFC 3279).
const RSA: &[u8] = &[0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01, 0x01, 0x05, 0x00];
/// 1.3.101.112 (RFC 8410).
const ED25519: &[u8] = &[0x06, 0x03, 0x2b, 0x65, 0x70];

impl Key {
    fn pem(&self) -> Result<String> {
        let der = self.subject_public_key_info().ok_or_else(|| {
            Error::new(format_args!("signing key `{}` is neither a valid RSA key nor an Ed25519 key", self.key_id))
                .hint("read the keys from Nomad's `/.well-known/jwks.json` instead")
        })?;
        // 48 bytes make the 64 letters of a line.
        let lines: String = der.chunks(48).map(|chunk| STANDARD.encode(chunk) + "\n").collect();
        Ok(format!("-----BEGIN PUBLIC KEY-----\n{lines}-----END PUBLIC KEY-----\n"))
    }

    fn subject_public_key_info(&self) -> Option<Vec<u8>> {
        let bytes = |text: &str| URL_SAFE_NO_PAD.decode(text).ok();
        let (algorithm, key) = match (self.key_type.as_str(), self.curve.as_str()) {
            ("RSA", _) => {
                let numbers = [positive(&bytes(&self.modulus)?)?, positive(&bytes(&self.exponent)?)?];
                (RSA, element(SEQUENCE, &numbers.concat()))
            }
            ("OKP", "Ed25519") => (ED25519, bytes(&self.x).filter(|key| key.len() == 32)?),
            _ => return None,
        };
        // A bit string starts with the number of bits that its last byte leaves unused.
        let parts = [element(SEQUENCE, algorithm), element(BIT_STRING, &[&[0], key.as_slice()].concat())];
        Some(element(SEQUENCE, &parts.concat()))
    }
}

/// A DER integer from big-endian bytes. `None` for zero.
fn positive(bytes: &[u8]) -> Option<Vec<u8>> {
    let digits = without_leading_zeros(bytes);
    let sign: &[u8] = if *digits.first()? < 0x80 { &[] } else { &[0] };
    Some(element(INTEGER, &[sign, &digits].concat()))
}

/// A DER element: tag, length, contents.
fn element(tag: u8, contents: &[u8]) -> Vec<u8> {
    let length = match u8::try_from(contents.len()) {
        Ok(short @ ..0x80) => vec![short],
        _ => {
            let digits = without_leading_zeros(&contents.len().to_be_bytes());
            [vec![0x80 | digits.len() as u8], digits].concat()
        }
    };
    [&[tag], length.as_slice(), contents].concat()
}

fn without_leading_zeros(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().copied().skip_while(|byte| *byte == 0).collect()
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
