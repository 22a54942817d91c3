//! Lets the provider processes of one run put questions to each other.
//!
//! They share their parent process and the engine's address, which together name a temporary directory. A process with
//! something to tell listens on a loopback port, and leaves an empty file there that is named after the port.

use std::{fs, io, net::Ipv4Addr, path::PathBuf, sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::OnceCell,
};

/// An answer may take requests to Nomad, with their retries.
const PATIENCE: Duration = Duration::from_secs(300);
/// The pause after a connection could not be accepted, as when the process is out of file descriptors.
const RECOVERY: Duration = Duration::from_millis(100);
const LONGEST_MESSAGE: u64 = 1 << 20;

pub(super) struct Siblings {
    directory: PathBuf,
    port: OnceCell<u16>,
}

impl Siblings {
    pub fn new(engine_address: &str) -> Self {
        #[cfg(unix)]
        let parent = std::os::unix::process::parent_id();
        #[cfg(not(unix))]
        let parent = 0;
        let engine = engine_address.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        Self { directory: std::env::temp_dir().join(format!("pulumi-nomad-{parent}-{engine}")), port: OnceCell::new() }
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
            fs::create_dir_all(&self.directory)?;
            fs::File::create_new(self.directory.join(port.to_string()))?;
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
            Ok::<_, io::Error>(port)
        };
        self.port.get_or_try_init(listen).await.map(drop)
    }

    /// The answer of every other process that has joined.
    pub async fn ask<A: DeserializeOwned>(&self, question: &impl Serialize) -> io::Result<Vec<A>> {
        let question = serde_json::to_vec(question)?;
        let mut answers = Vec::new();
        for port in self.others()? {
            let mut stream = match TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await {
                // The file of a process that was killed in an earlier run.
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => continue,
                connected => connected?,
            };
            send(&mut stream, &question).await?;
            answers.push(tokio::time::timeout(PATIENCE, receive(&mut stream)).await??);
        }
        Ok(answers)
    }

    /// Where there is no directory, nobody has joined. One that can't be read proves nothing.
    fn others(&self) -> io::Result<Vec<u16>> {
        let entries: Vec<fs::DirEntry> = match fs::read_dir(&self.directory) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Vec::new(),
            entries => entries?.collect::<io::Result<_>>()?,
        };
        let ports = entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        Ok(ports.filter(|port| self.port.get() != Some(port)).collect())
    }

    /// Removes our file, and the directory if it was the last.
    pub fn leave(&self) {
        if let Some(port) = self.port.get() {
            let _ = fs::remove_file(self.directory.join(port.to_string()));
            let _ = fs::remove_dir(&self.directory);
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
        let others = |name: &str| Siblings { directory: folder.path().join(name), port: OnceCell::new() }.others().ok();
        fs::create_dir(folder.path().join("joined")).unwrap();
        fs::write(folder.path().join("joined/4000"), "").unwrap();
        std::os::unix::fs::symlink("unreadable", folder.path().join("unreadable")).unwrap();
        assert_eq!(["missing", "joined", "unreadable"].map(others), [Some(vec![]), Some(vec![4000]), None]);
    }
}
