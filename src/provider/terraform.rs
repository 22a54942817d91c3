//! The provider's `terraformConfig` method.

use serde_json::json;

use super::{Options, options::AuthJwt};
use crate::property::{Object, Path, Properties};

/// The options under Terraform's names, each one secret. A Terraform provider reads the address and the region from the
/// environment by itself, so those two are as `given`; the rest are `completed` from the environment.
pub(super) fn terraform_config(given: &Options, completed: &Options) -> Properties {
    let as_block = |jwt: &AuthJwt| json!([{ "auth_method": jwt.auth_method, "login_token": jwt.login_token }]);
    let result = json!({
        "address": given.address,
        "auth_jwt": completed.auth_jwt.as_ref().map(as_block),
        "ca_file": completed.ca_file,
        "ca_pem": completed.ca_pem,
        "cert_file": completed.cert_file,
        "cert_pem": completed.cert_pem,
        "headers": completed.headers,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_is_secret_and_the_address_is_not_completed() {
        let text = |text: &str| Some(text.to_owned());
        let completed = Options { address: text("ambient"), secret_id: text("token"), ..Options::default() };
        let config = terraform_config(&Options::default(), &completed);
        let mut values = config.values["result"].as_object().unwrap().clone();
        assert_eq!((values.len(), config.secrets.len()), (14, 14));
        values.retain(|_, value| !value.is_null());
        assert_eq!(json!(values), json!({ "secret_id": "token", "skip_verify": false }));
    }
}
