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
