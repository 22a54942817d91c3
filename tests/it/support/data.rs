//! Test data that is not ours to keep in the repository. `NOMAD_TEST_DATA` names its folder.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::Api;

/// The folder that holds `jobspecs/` and `compat/`.
///
/// A test that calls this takes the attribute `#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]`.
/// `build.rs` sets `test_data` when the variable is set.
pub fn folder() -> PathBuf {
    let folder = PathBuf::from(env::var_os("NOMAD_TEST_DATA").expect("this test needs NOMAD_TEST_DATA"));
    assert!(folder.join("jobspecs").is_dir(), "NOMAD_TEST_DATA is {}, which has no jobspecs/", folder.display());
    folder.canonicalize().unwrap()
}

/// Somebody's real jobspec. **Register it only on a server with no client**, after [`prepare`].
///
/// IDs repeat from file to file, so [`Api::purge`] each job before the next.
#[derive(Clone, Debug)]
pub struct Jobspec {
    /// The path below `jobspecs/`, for messages.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
    /// The values for `hcl2.vars`.
    pub vars: BTreeMap<String, String>,
    /// Whether it needs `hcl2.allowFs`, and [`dir`](Self::dir) as the working directory.
    pub reads_files: bool,
    /// Whether it is API JSON.
    pub json: bool,
}

impl Jobspec {
    /// The folder that its relative paths start from.
    pub fn dir(&self) -> &Path {
        self.path.parent().unwrap()
    }

    /// The inputs of a Job for it, as a [`Plugin`](super::Plugin) takes them.
    pub fn inputs(&self) -> Value {
        if self.json {
            return json!({ "jobspec": self.text, "json": true });
        }
        json!({ "jobspec": self.text, "hcl2": { "vars": self.vars, "allowFs": self.reads_files } })
    }
}

/// Every jobspec in the [`folder`], in the order of their names.
pub fn jobspecs() -> Vec<Jobspec> {
    let root = folder().join("jobspecs");
    let paths =
        WalkDir::new(&root).min_depth(2).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let jobspecs: Vec<_> = paths.filter(|path| path.is_file()).filter_map(|path| load(&root, path)).collect();
    assert!(!jobspecs.is_empty(), "{} has no jobspecs", root.display());
    jobspecs
}

/// Creates the namespaces and the node pool that the jobspecs name.
pub fn prepare(nomad: &Api) {
    assert!(nomad.list("/v1/nodes").is_empty(), "other people's jobs must never reach a cluster that can run them");
    for namespace in ["dev", "ops", "qa", "system"] {
        nomad.create_namespace(namespace);
    }
    nomad.put("/v1/node/pools", json!({ "Name": "arm64" }));
}

fn load(root: &Path, path: PathBuf) -> Option<Jobspec> {
    let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
    if name.starts_with("LICENSES/") || [".vars.json", ".tpl", ".yaml"].iter().any(|end| name.ends_with(end)) {
        return None;
    }
    let vars = fs::read(root.join(format!("{name}.vars.json")));
    Some(Jobspec {
        text: fs::read_to_string(&path).unwrap(),
        vars: vars.map(|bytes| serde_json::from_slice(&bytes).unwrap()).unwrap_or_default(),
        reads_files: name.starts_with("with-files/"),
        json: name.ends_with(".json"),
        name,
        path,
    })
}
