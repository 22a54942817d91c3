//! Names for resources: readable, unique, and fit to become a variable in any language.

use std::collections::HashMap;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::Listed;
use crate::nomad::DEFAULT_NAMESPACE;

const LONGEST_PART: usize = 60;

/// Such as `job-web`, or `job-web-in-shop` outside the default namespace.
pub fn readable(prefix: &str, label: &str, namespace: Option<&str>) -> String {
    let place = namespace.filter(|namespace| *namespace != DEFAULT_NAMESPACE).map(|name| ["in", name]);
    let parts = [prefix, label].into_iter().chain(place.into_iter().flatten());
    parts.flat_map(words).collect::<Vec<_>>().join("-")
}

/// Ends each name that several objects share with a checksum of the ID, which doesn't depend on their order.
pub fn tell_apart<'a>(objects: impl Iterator<Item = &'a mut Listed>) {
    // Generated code drops the hyphens, so `web-1` and `web1` count as one name.
    let mut by_name: HashMap<String, Vec<&mut Listed>> = HashMap::new();
    objects.for_each(|object| by_name.entry(object.name.replace('-', "")).or_default().push(object));
    for object in by_name.into_values().filter(|namesakes| namesakes.len() > 1).flatten() {
        object.name = format!("{}-{:08x}", object.name, crc32fast::hash(object.id.as_bytes()));
    }
}

fn words(text: &str) -> Vec<String> {
    let plain: String = text.nfkd().filter(|letter| !is_combining_mark(*letter)).take(LONGEST_PART).collect();
    let words = plain.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_ascii_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_name_is_made_of_plain_words() {
        for (label, namespace, want) in [
            ("web", Some("default"), "job-web"),
            ("Web_API.v2", Some("shop"), "job-web-api-v2-in-shop"),
            ("nomad/jobs/${café}::x", None, "job-nomad-jobs-cafe-x"),
            ("日本", None, "job"),
        ] {
            assert_eq!(readable("job", label, namespace), want);
        }
    }

    #[test]
    fn only_namesakes_get_a_checksum() {
        let ids = ["db", "web-1", "web1", "Web.1", "日本", "中国"];
        let mut objects = ids.map(|id| Listed { id: id.into(), name: readable("job", id, None) });
        tell_apart(objects.iter_mut());
        assert_eq!(
            [&objects[0].name, &objects[2].name],
            ["job-db", &format!("job-web1-{:08x}", crc32fast::hash(b"web1"))]
        );
        assert_eq!(objects.iter().map(|it| it.name.replace('-', "")).collect::<HashSet<_>>().len(), ids.len());
    }
}
