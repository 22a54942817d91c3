//! The provider's `terraformConfig` method.

use serde_json::json;

use super::Options;
use crate::property::{Object, Path, Properties};

/// The options under Terraform's names, each one secret. A Terraform provider reads the address and the region from the
/// environment by itself, so those two are as `given`; the rest are `completed` from the environment.
pub(super) fn terraform_config(given: &Options, completed: &Options) -> Properties {
    let jwt =
        completed.auth_jwt.iter().map(|jwt| json!({ "auth_method": jwt.auth_method, "login_token": jwt.login_token }));
    let result = json!({
        "address": given.address,
        "auth_jwt": jwt.collect::<Vec<_>>(),
        "ca_file": completed.ca_file,
        "ca_pem": completed.ca_pem,
        "cert_file": completed.cert_file,
        "cert_pem": completed.cert_pem,
        "headers": completed.headers.as_deref().unwrap_or_default(),
        "http_auth": completed.http_auth,
        "ignore_env_vars": completed.ignore_env_vars,
        "key_file": completed.key_file,
        "key_pem": completed.key_pem,
        "region": given.region,
        "secret_id": completed.secret_id,
        "skip_verify": completed.skip_verify.unwrap_or(false),
    });
    let names = result.as_object().into_iter().flat_map(Object::keys);
    let secrets = names.map(|name| Path(vec!["result".into(), name.as_str().into()])).collect();
    Properties { secrets, ..Object::from_iter([("result".to_owned(), result)]).into() }
}
