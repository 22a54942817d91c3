use std::fs;

use super::*;
use crate::job::jobspec::Source;

fn digests(folder: &Path, expression: &str) -> Result<Option<Digests>, jobspec::Error> {
    let text = format!("job \"j\" {{\n  name = {expression}\n}}\n");
    file_digests(&Jobspec::read(&Source { text, allow_fs: true, ..Source::default() })?, folder, None)
}

#[test]
fn literal_paths_have_digests_with_no_request() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), "abc").unwrap();
    let found = digests(folder.path(), r#"[file("a"), file("b"), fileexists("b"), basename("a")]"#).unwrap().unwrap();
    let want = [
        (r#"file("a")"#, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        (r#"file("b")"#, "unreadable"),
        (r#"fileexists("b")"#, "false"),
    ];
    assert_eq!(found, want.into_iter().map(|(query, digest)| (query.to_owned(), digest.to_owned())).collect());
}

#[test]
fn a_file_past_the_limit_is_an_error_that_try_does_not_catch() {
    let folder = tempfile::tempdir().unwrap();
    fs::File::create(folder.path().join("large")).unwrap().set_len(1 << 32).unwrap();
    let error = digests(folder.path(), r#"try(file("large"), "")"#).unwrap_err().message;
    assert!(error.starts_with(r#"invalid jobspec, line 2: file("large") failed: the file is larger than"#), "{error}");

    fs::File::create(folder.path().join("a")).unwrap().set_len(limits::FILE_BYTES as u64).unwrap();
    let five: String = (0..5).map(|index| format!("file(\"{}a\"),", "./".repeat(index))).collect();
    let error = digests(folder.path(), &format!("[{five}]")).unwrap_err().message;
    assert!(error.contains("the job's files are larger than the limit of 16 MiB"), "{error}");
}

#[test]
fn a_file_set_past_the_limit_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for index in 0..=limits::FILES {
        fs::File::create(folder.path().join(index.to_string())).unwrap();
    }
    let error = digests(folder.path(), r#"fileset(".", "*")"#).unwrap_err().message;
    assert!(error.contains("more than the limit of 10000 files"), "{error}");
    assert!(digests(folder.path(), r#"fileset(".", "?")"#).is_ok());
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_ends() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(".", folder.path().join("round")).unwrap();
    assert!(digests(folder.path(), r#"fileset(".", "**/*.txt")"#).is_ok());
}
