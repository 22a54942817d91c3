//! The RPC handlers. They translate, and decide nothing.

use std::sync::{Arc, PoisonError, RwLock};

use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::{
    convert::{self, entry, message, properties},
    pb::{self, resource_provider_server::ResourceProvider},
};
use crate::provider::{Catalog, CheckCall, DiffCall, Session, WriteCall, config, log::Log};

type Reply<T> = Result<Response<T>, Status>;

pub(super) struct Service {
    catalog: Arc<Catalog>,
    engine_address: String,
    log: Log,
    cancel: CancellationToken,
    session: RwLock<Option<Arc<Session>>>,
}

impl Service {
    pub fn new(catalog: Catalog, engine_address: String, log: Log) -> Self {
        Self {
            catalog: Arc::new(catalog),
            engine_address,
            log,
            cancel: CancellationToken::new(),
            session: RwLock::default(),
        }
    }

    pub fn session(&self) -> Result<Arc<Session>, Status> {
        let session = self.session.read().unwrap_or_else(PoisonError::into_inner).clone();
        session.ok_or_else(|| Status::failed_precondition("the provider has not been configured"))
    }
}

#[tonic::async_trait]
impl ResourceProvider for Service {
    async fn handshake(&self, _: Request<pb::ProviderHandshakeRequest>) -> Reply<pb::ProviderHandshakeResponse> {
        Ok(Response::new(pb::ProviderHandshakeResponse {
            accept_secrets: true,
            supports_autonaming_configuration: true,
        }))
    }

    async fn get_plugin_info(&self, _: Request<()>) -> Reply<pb::PluginInfo> {
        Ok(Response::new(pb::PluginInfo { version: crate::version::VERSION.into() }))
    }

    async fn get_schema(&self, _: Request<pb::GetSchemaRequest>) -> Reply<pb::GetSchemaResponse> {
        Ok(Response::new(pb::GetSchemaResponse { schema: self.catalog.schema() }))
    }

    async fn check_config(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        Ok(Response::new(convert::check_response(config::check(&properties(request.into_inner().news)))))
    }

    async fn diff_config(&self, request: Request<pb::DiffRequest>) -> Reply<pb::DiffResponse> {
        let request = request.into_inner();
        let old = request.old_inputs.filter(|inputs| !inputs.fields.is_empty()).or(request.olds);
        Ok(Response::new(convert::diff_response(&config::diff(&properties(old), &properties(request.news)))))
    }

    async fn configure(&self, request: Request<pb::ConfigureRequest>) -> Reply<pb::ConfigureResponse> {
        let config = properties(request.into_inner().args);
        let session = Session::configure(
            Arc::clone(&self.catalog),
            &config,
            self.log.clone(),
            &self.engine_address,
            self.cancel.clone(),
        )?;
        let earlier = self.session.write().unwrap_or_else(PoisonError::into_inner).replace(Arc::new(session));
        earlier.inspect(|earlier| earlier.close());
        Ok(Response::new(pb::ConfigureResponse {
            accept_secrets: true,
            supports_preview: true,
            supports_autonaming_configuration: true,
        }))
    }

    async fn invoke(&self, request: Request<pb::InvokeRequest>) -> Reply<pb::InvokeResponse> {
        let request = request.into_inner();
        let result = self.session()?.invoke(&request.tok, properties(request.args)).await?;
        Ok(Response::new(pb::InvokeResponse { r#return: message(result), failures: Vec::new() }))
    }

    async fn call(&self, request: Request<pb::CallRequest>) -> Reply<pb::CallResponse> {
        let result = self.session()?.call(&request.into_inner().tok)?;
        Ok(Response::new(pb::CallResponse { r#return: message(result), failures: Vec::new() }))
    }

    async fn check(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        let request = request.into_inner();
        let call = CheckCall {
            urn: request.urn,
            old_inputs: properties(request.olds),
            inputs: properties(request.news),
            naming: convert::naming(request.autonaming, request.random_seed),
        };
        Ok(Response::new(convert::check_response(self.session()?.check(call).await)))
    }

    async fn diff(&self, request: Request<pb::DiffRequest>) -> Reply<pb::DiffResponse> {
        let request = request.into_inner();
        let call = DiffCall {
            urn: request.urn,
            old: entry(request.id, request.old_inputs, request.olds),
            inputs: properties(request.news),
            ignore_changes: request.ignore_changes,
        };
        Ok(Response::new(convert::diff_response(&self.session()?.diff(call).await?)))
    }

    async fn create(&self, request: Request<pb::CreateRequest>) -> Reply<pb::CreateResponse> {
        let request = request.into_inner();
        let call = WriteCall {
            urn: request.urn,
            old: None,
            inputs: properties(request.properties),
            ignore_changes: Vec::new(),
            timeout: convert::timeout(request.timeout),
            is_preview: request.preview,
        };
        let (id, properties) = convert::saved(self.session()?.write(call).await?)?;
        Ok(Response::new(pb::CreateResponse { id, properties }))
    }

    async fn read(&self, request: Request<pb::ReadRequest>) -> Reply<pb::ReadResponse> {
        let request = request.into_inner();
        let found = self.session()?.read(&request.urn, entry(request.id, request.inputs, request.properties)).await?;
        let response =
            found.map(|it| pb::ReadResponse { id: it.id, properties: message(it.outputs), inputs: message(it.inputs) });
        Ok(Response::new(response.unwrap_or_default()))
    }

    async fn update(&self, request: Request<pb::UpdateRequest>) -> Reply<pb::UpdateResponse> {
        let request = request.into_inner();
        let call = WriteCall {
            urn: request.urn,
            old: Some(entry(request.id, request.old_inputs, request.olds)),
            inputs: properties(request.news),
            ignore_changes: request.ignore_changes,
            timeout: convert::timeout(request.timeout),
            is_preview: request.preview,
        };
        let (_, properties) = convert::saved(self.session()?.write(call).await?)?;
        Ok(Response::new(pb::UpdateResponse { properties }))
    }

    async fn delete(&self, request: Request<pb::DeleteRequest>) -> Reply<()> {
        let request = request.into_inner();
        let old = entry(request.id, request.old_inputs, request.properties);
        Ok(Response::new(self.session()?.delete(&request.urn, old, convert::timeout(request.timeout)).await?))
    }

    async fn cancel(&self, _: Request<()>) -> Reply<()> {
        self.cancel.cancel();
        Ok(Response::new(()))
    }
}
