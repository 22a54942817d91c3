//! The file of the Pulumi project that this process runs in.

mod language;
pub mod yaml;

use std::{env, fs, path::Path, sync::LazyLock};

pub use self::language::Language;

/// In the order in which Pulumi looks for them.
const FILE_NAMES: [&str; 3] = ["Pulumi.json", "Pulumi.yaml", "Pulumi.yml"];

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The folder and the name of the project file. It looks in `start` and then upwards, as Pulumi does.
pub fn find(start: &Path) -> Option<(&Path, &'static str)> {
    let mut places = start.ancestors().flat_map(|folder| FILE_NAMES.map(|name| (folder, name)));
    places.find(|(folder, name)| folder.join(name).is_file())
}

/// The language of the project that this process runs in. The engine doesn't tell a provider.
pub fn language() -> Language {
    static LANGUAGE: LazyLock<Option<Language>> = LazyLock::new(|| {
        let start = env::current_dir().ok()?;
        let (folder, name) = find(&start)?;
        let text = fs::read_to_string(folder.join(name)).ok()?;
        Some(Language::of(&yaml::parse(text.trim_start_matches(BYTE_ORDER_MARK)).ok()?))
    });
    LANGUAGE.unwrap_or(Language::Other)
}
