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
                while let Ok((mut stream, _)) = listener.accept().await {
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
        for port in self.others() {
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

    /// With no directory to read, nobody has joined.
    fn others(&self) -> Vec<u16> {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let ports = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ports.filter(|port| self.port.get() != Some(port)).collect()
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
