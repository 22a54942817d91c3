//! The providers that this process stands for.
//!
//! The engine starts a process for each provider of each run. A process that a person has started gets them all: the
//! engine opens a connection for each, and attaches through it. They must not share options, or one provider's
//! resources would go to another's cluster.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio_util::sync::CancellationToken;
use tonic::{Request, Status};

use super::engine;
use crate::{
    property::Properties,
    provider::{Catalog, Session, log::Log},
    sync::lock,
};

/// One provider of one run.
pub(super) struct Instance {
    engine_address: String,
    log: Log,
    cancel: CancellationToken,
    session: Mutex<Option<Arc<Session>>>,
}

impl Instance {
    fn new(engine_address: &str) -> Arc<Self> {
        let (log, entries) = Log::new();
        tokio::spawn(engine::deliver(engine_address.to_owned(), entries));
        let (cancel, session) = Default::default();
        Arc::new(Self { engine_address: engine_address.to_owned(), log, cancel, session })
    }

    pub fn configure(&self, catalog: Arc<Catalog>, config: &Properties) -> Result<(), Status> {
        let session = Session::configure(catalog, config, self.log.clone(), &self.engine_address, self.cancel.clone())?;
        let earlier = lock(&self.session).replace(Arc::new(session));
        earlier.inspect(|earlier| earlier.close());
        Ok(())
    }

    pub fn session(&self) -> Result<Arc<Session>, Status> {
        lock(&self.session).clone().ok_or_else(|| Status::failed_precondition("the provider has not been configured"))
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    fn close(&self) {
        lock(&self.session).take().inspect(|session| session.close());
    }
}

pub(super) enum Instances {
    Started(Arc<Instance>),
    /// By the engine's end of the connection.
    Attached(Mutex<HashMap<Option<SocketAddr>, Arc<Instance>>>),
}

impl Instances {
    pub fn new(engine_address: Option<&str>) -> Self {
        engine_address.map_or_else(|| Self::Attached(Mutex::default()), |address| Self::Started(Instance::new(address)))
    }

    pub fn attach<T>(&self, request: &Request<T>, engine_address: &str) {
        let Self::Attached(instances) = self else { return };
        let mut instances = lock(instances);
        // Every run ends with a Cancel.
        instances.extract_if(|_, instance| instance.cancel.is_cancelled()).for_each(|(_, ended)| ended.close());
        instances.insert(request.remote_addr(), Instance::new(engine_address)).inspect(|earlier| earlier.close());
    }

    /// The provider that a call is for.
    pub fn of<T>(&self, request: &Request<T>) -> Result<Arc<Instance>, Status> {
        match self {
            Self::Started(instance) => Ok(Arc::clone(instance)),
            Self::Attached(instances) => lock(instances)
                .get(&request.remote_addr())
                .cloned()
                .ok_or_else(|| Status::failed_precondition("no engine has attached through this connection")),
        }
    }

    /// Cleans up before the process ends.
    pub fn close(&self) {
        match self {
            Self::Started(instance) => instance.close(),
            Self::Attached(instances) => lock(instances).values().for_each(|instance| instance.close()),
        }
    }
}
