//! Paths as Go's `path/filepath` treats them: by their text alone, so `a/..` is `.` even if `a` is a link.

/// Splits off what makes a path absolute: `/`, or on Windows also a drive or the start of a share.
pub fn split_root(path: &str) -> (&str, &str) {
    let length = match path.as_bytes() {
        [drive, b':', b'/', ..] if cfg!(windows) && drive.is_ascii_alphabetic() => 3,
        [b'/', b'/', ..] if cfg!(windows) => 2,
        [b'/', ..] => 1,
        _ => 0,
    };
    path.split_at_checked(length).unwrap_or(("", path))
}

/// The path with `/` for the system's separator, which is the form that the other functions here take.
pub fn to_slash(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

/// The shortest path that means the same.
pub fn clean(path: &str) -> String {
    let (root, rest) = split_root(path);
    let mut parts: Vec<&str> = Vec::new();
    for part in rest.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            ".." if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    if root.is_empty() && parts.is_empty() { ".".to_owned() } else { format!("{root}{}", parts.join("/")) }
}

/// `path` as seen from `folder`.
pub fn resolve(folder: &str, path: &str) -> String {
    if split_root(path).0.is_empty() { clean(&format!("{folder}/{path}")) } else { clean(path) }
}

/// The last element.
pub fn base(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit('/').next() {
        _ if path.is_empty() => ".",
        None | Some("") => "/",
        Some(last) => last,
    }
}

/// All but the last element.
pub fn dir(path: &str) -> String {
    clean(path.trim_end_matches(|c| c != '/'))
}

/// The way from `folder` to `path`. Both are clean, and start from the same place.
pub fn relative(folder: &str, path: &str) -> String {
    let parts = |path| str::split(path, '/').filter(|part| !matches!(*part, "" | "."));
    let shared = parts(folder).zip(parts(path)).take_while(|(a, b)| a == b).count();
    let way: Vec<&str> = parts(folder).skip(shared).map(|_| "..").chain(parts(path).skip(shared)).collect();
    clean(&way.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_cut_as_go_cuts_them() {
        for (path, cleaned, last, folder) in [
            ("", ".", ".", "."),
            ("/", "/", "/", "/"),
            ("a", "a", "a", "."),
            ("a/b/", "a/b", "b", "a/b"),
            ("/a", "/a", "a", "/"),
            ("/../a//./b", "/a/b", "b", "/a"),
            ("../../a/..", "../..", "..", "../../a"),
        ] {
            assert_eq!((clean(path).as_str(), base(path), dir(path).as_str()), (cleaned, last, folder), "{path}");
        }
    }

    #[test]
    fn a_relative_path_may_leave_its_folder() {
        for (folder, path, way) in [(".", "a/b", "a/b"), ("a", "a/b", "b"), ("/a/b", "/a/c", "../c"), ("a", "a", ".")] {
            assert_eq!(relative(folder, path), way);
        }
    }
}
