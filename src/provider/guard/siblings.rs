//! Lets the provider processes of one run put questions to each other.
//!
//! They share their parent process and the engine's address, which together name a directory. A process with something
//! to tell listens on a loopback port, and leaves an empty file there that is named after the port. The directory is in
//! the temporary folder, or in Pulumi's home if that folder can't be written to.

use std::{
    env, fs,
    io::{self, ErrorKind},
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::OnceCell,
};

/// An answer may take requests to Nomad, with their retries.
const TIMEOUT: Duration = Duration::from_secs(300);
/// The pause after a connection could not be accepted, as when the process is out of file descriptors.
const RECOVERY: Duration = Duration::from_millis(100);
const LONGEST_MESSAGE: u64 = 1 << 20;

pub(super) struct Siblings {
    /// The run's directory in each place where it may be.
    directories: Vec<PathBuf>,
    /// Our port, and the file that announces it.
    joined: OnceCell<(u16, PathBuf)>,
}

impl Siblings {
    pub fn new(engine_address: &str) -> Self {
        #[cfg(unix)]
        let parent = std::os::unix::process::parent_id();
        #[cfg(not(unix))]
        let parent = 0;
        let engine = engine_address.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let home = env::var_os("PULUMI_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".pulumi")));
        let places = [env::temp_dir()].into_iter().chain(home);
        let directories = places.map(|place| place.join(format!("pulumi-nomad-{parent}-{engine}"))).collect();
        Self { directories, joined: OnceCell::new() }
    }

    /// Begins to answer questions, unless it has already.
    pub async fn join<Q, A, F>(&self, answer: impl Fn(Q) -> F + Send + Sync + 'static) -> io::Result<()>
    where
        Q: DeserializeOwned + Send,
        A: Serialize + Send,
        F: Future<Output = A> + Send,
    {
        let listen = || async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            let port = listener.local_addr()?.port();
            let file = self.announce(port)?;
            let answer = Arc::new(answer);
            tokio::spawn(async move {
                loop {
                    // A closed port would pass for a process that has ended, and so declares nothing.
                    let Ok((mut stream, _)) = listener.accept().await else {
                        tokio::time::sleep(RECOVERY).await;
                        continue;
                    };
                    let answer = Arc::clone(&answer);
                    tokio::spawn(async move {
                        let question = receive(&mut stream).await?;
                        let reply = serde_json::to_vec(&answer(question).await)?;
                        send(&mut stream, &reply).await
                    });
                }
            });
            Ok::<_, io::Error>((port, file))
        };
        self.joined.get_or_try_init(listen).await.map(drop)
    }

    fn announce(&self, port: u16) -> io::Result<PathBuf> {
        let write = |directory: &Path| {
            let file = directory.join(port.to_string());
            fs::create_dir_all(directory).and_then(|()| fs::File::create(&file)).map(|_| file)
        };
        let none = Err(ErrorKind::NotFound.into());
        self.directories.iter().fold(none, |written, directory| written.or_else(|_| write(directory)))
    }

    /// The answer of every other process that has joined.
    pub async fn ask<A: DeserializeOwned>(&self, question: &impl Serialize) -> io::Result<Vec<A>> {
        let question = serde_json::to_vec(question)?;
        let mut answers = Vec::new();
        for port in self.others()? {
            let mut stream = match TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await {
                // The file of a process that was killed in an earlier run.
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => continue,
                connected => connected?,
            };
            send(&mut stream, &question).await?;
            answers.push(tokio::time::timeout(TIMEOUT, receive(&mut stream)).await??);
        }
        Ok(answers)
    }

    /// Nobody has joined where there is no directory, or where this user may not go. Any other fault proves nothing.
    fn others(&self) -> io::Result<Vec<u16>> {
        use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
        let mut entries: Vec<fs::DirEntry> = Vec::new();
        for directory in &self.directories {
            match fs::read_dir(directory) {
                Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {}
                Err(error) if error.kind() == PermissionDenied && !directory.exists() => {}
                found => entries.extend(found?.collect::<io::Result<Vec<_>>>()?),
            }
        }
        let ports = entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        Ok(ports.filter(|port| self.joined.get().is_none_or(|(ours, _)| ours != port)).collect())
    }

    /// Removes our file, and the directory if it was the last.
    pub fn leave(&self) {
        if let Some((_, file)) = self.joined.get() {
            let _ = fs::remove_file(file);
            let _ = file.parent().map(fs::remove_dir);
        }
    }
}

async fn send(stream: &mut TcpStream, message: &[u8]) -> io::Result<()> {
    stream.write_all(message).await?;
    stream.shutdown().await
}

async fn receive<T: DeserializeOwned>(stream: &mut TcpStream) -> io::Result<T> {
    let mut message = Vec::new();
    stream.take(LONGEST_MESSAGE).read_to_end(&mut message).await?;
    Ok(serde_json::from_slice(&message)?)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_directory_means_that_nobody_has_joined() {
        let folder = tempfile::tempdir().unwrap();
        let others = |name: &str| {
            let directories = vec![folder.path().join("missing"), folder.path().join(name)];
            Siblings { directories, joined: OnceCell::new() }.others().ok()
        };
        fs::create_dir(folder.path().join("joined")).unwrap();
        fs::write(folder.path().join("joined/4000"), "").unwrap();
        std::os::unix::fs::symlink("unreadable", folder.path().join("unreadable")).unwrap();
        assert_eq!(["missing", "joined", "unreadable"].map(others), [Some(vec![]), Some(vec![4000]), None]);
    }
}
