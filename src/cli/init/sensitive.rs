//! Which values must stay out of files and messages. Nomad doesn't record that, so this goes by their names and forms.

use serde_json::json;

use crate::{
    nomad::Job,
    property::{Path, Step},
};

/// How a word ends in the name of a secret variable.
const VARIABLE_WORDS: &str =
    "password passwd pass passphrase pwd secret secrets token tokens key keys credential credentials auth salt dsn";

/// How the name of a secret setting ends. A job has many settings, so a word such as `key` says too little.
const SETTING_ENDINGS: &str = "password passwd pass passphrase secret token apikey accesskey secretkey privatekey";

const PRIVATE_KEY: &str = "PRIVATE KEY-----";

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let is_secret = |word: &str| VARIABLE_WORDS.split(' ').any(|secret| word.ends_with(secret));
    name.to_lowercase().split(|letter: char| !letter.is_alphabetic()).any(is_secret) || !in_text(value).is_empty()
}

/// The secrets that a job spells out.
pub fn in_job(job: &Job) -> Vec<String> {
    let job = json!(job);
    let found = Path::default().strings_in(&job).into_iter().flat_map(|(path, text)| match path.0.last() {
        Some(Step::Key(name)) if is_secret_setting(name) && is_spelled_out(text) => vec![text],
        _ => in_text(text),
    });
    found.map(str::to_owned).collect()
}

/// The value of each `password = …` and the like, the password of each URL, and the sign of a private key.
fn in_text(text: &str) -> Vec<&str> {
    let parts = || text.split(['=', ':']);
    let settings = parts().zip(parts().skip(1)).filter(|(name, _)| is_secret_setting(name)).filter_map(|(_, rest)| {
        rest.trim_start_matches([' ', '"', '\'']).split([' ', '"', '\'', ',', '\r', '\n']).next()
    });
    let authorities = text.split("://").skip(1).filter_map(|rest| rest.split(['/', ' ', '\n']).next());
    let passwords = authorities.filter_map(|authority| Some(authority.rsplit_once('@')?.0.split_once(':')?.1));
    let key = text.contains(PRIVATE_KEY).then_some(PRIVATE_KEY);
    settings.chain(passwords).filter(|value| is_spelled_out(value)).chain(key).collect()
}

fn is_secret_setting(name: &str) -> bool {
    let letters = name.to_lowercase().replace(|letter: char| !letter.is_alphabetic(), "");
    SETTING_ENDINGS.split(' ').any(|ending| letters.ends_with(ending))
}

/// False for a switch, a file's path, and what the client fills in.
fn is_spelled_out(value: &str) -> bool {
    !["", "true", "false", "null", "0", "1"].contains(&value)
        && !value.starts_with(['$', '{', '[', '/', '<'])
        && !["${", "{{"].iter().any(|opening| value.contains(opening))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_variable_is_known_by_its_name_or_its_value() {
        for (name, value, want) in [
            ("DB_PASSWORD2", "a", true),
            ("apiKey", "a", true),
            ("database", "postgres://app:a@db/shop", true),
            ("database", r#"{user="app",password="a"}"#, true),
            ("database", r#"{"user": "app", "api_key": "a"}"#, true),
            ("tls", "-----BEGIN EC PRIVATE KEY-----", true),
            ("repository", "ssh://git@example.com:22/shop", false),
            ("keycloak_image", "keycloak:26", false),
        ] {
            assert_eq!(is_secret_variable(name, value), want, "{name} = {value}");
        }
    }

    #[test]
    fn a_job_has_the_secrets_that_it_spells_out_and_none_that_a_client_fills_in() {
        for (task, want) in [
            (json!({ "Env": { "DB_PASSWORD": "two words", "CACHE_KEY": "a", "BYPASS": "true" } }), "two words"),
            (json!({ "Env": { "TOKEN": "${NOMAD_META_token}", "PASSWORD_FILE": "a", "SECRET": "/run/a" } }), ""),
            (json!({ "Config": { "auth": [{ "password": "a" }], "args": ["--api-key=b", "--port=80"] } }), "b,a"),
            (json!({ "EmbeddedTmpl": "user: app\r\npassword: 'a'\r\nurl: amqp://app:b@queue/" }), "a,b"),
            (json!({ "EmbeddedTmpl": "PASSWORD={{ .password }}\nURL=amqp://app:{{.it}}@queue\nsecret:\n  a" }), ""),
        ] {
            let job: Job = serde_json::from_value(json!({ "TaskGroups": [{ "Tasks": [task] }] })).unwrap();
            assert_eq!(in_job(&job).join(","), want, "{task}");
        }
    }
}
