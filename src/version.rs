//! The versions that the plugin goes by.

/// The plugin's version. Its build metadata makes it win over a cached official plugin of the same release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The release of the official package that this one stands in for, and that SDKs ask the engine for.
pub const PACKAGE_VERSION: &str = concat!(
    env!("CARGO_PKG_VERSION_MAJOR"),
    ".",
    env!("CARGO_PKG_VERSION_MINOR"),
    ".",
    env!("CARGO_PKG_VERSION_PATCH")
);

/// The three numbers of a version, which order as releases do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub [u64; 3]);

impl Release {
    /// `None` unless the text is a version such as `2.4.0`, `v2.4.0` or `2.5.0-alpha.1+abc`.
    pub fn of(version: &str) -> Option<Self> {
        let numbers = version.trim_start_matches('v').split(['-', '+']).next()?;
        let numbers: Option<Vec<u64>> = numbers.split('.').map(|number| number.parse().ok()).collect();
        numbers?.try_into().ok().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_has_a_release() {
        for (text, want) in [
            ("2.10.0", Some([2, 10, 0])),
            ("v0.4.1", Some([0, 4, 1])),
            ("2.5.0-alpha.1+rs.001", Some([2, 5, 0])),
            ("2.6", None),
            ("", None),
        ] {
            assert_eq!(Release::of(text), want.map(Release), "{text}");
        }
    }
}
