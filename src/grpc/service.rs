//! The RPC handlers. They translate, and decide nothing.

use std::{sync::Arc, vec};

use futures_util::stream;
use tonic::{Request, Response, Status};

use super::{
    convert::{self, entry, message, properties},
    instance::Instances,
    pb::{self, resource_provider_server::ResourceProvider},
};
use crate::provider::{Catalog, CheckCall, DiffCall, ListCall, Session, WriteCall, config, mapping};

type Reply<T> = Result<Response<T>, Status>;

pub(super) struct Service {
    pub catalog: Arc<Catalog>,
    pub instances: Instances,
}

impl Service {
    /// The session that a call is for, and the call's message.
    fn open<T>(&self, request: Request<T>) -> Result<(Arc<Session>, T), Status> {
        Ok((self.instances.of(&request)?.session()?, request.into_inner()))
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

    async fn attach(&self, request: Request<pb::PluginAttach>) -> Reply<()> {
        self.instances.attach(&request, &request.get_ref().address);
        Ok(Response::new(()))
    }

    async fn get_mappings(&self, request: Request<pb::GetMappingsRequest>) -> Reply<pb::GetMappingsResponse> {
        let providers = mapping::provider_for(&request.get_ref().key).map(str::to_owned).into_iter().collect();
        Ok(Response::new(pb::GetMappingsResponse { providers }))
    }

    async fn get_mapping(&self, request: Request<pb::GetMappingRequest>) -> Reply<pb::GetMappingResponse> {
        let pb::GetMappingRequest { key, provider: asked } = request.into_inner();
        let found = mapping::provider_for(&key).filter(|provider| asked.is_empty() || asked == *provider);
        let response = found.map(|provider| pb::GetMappingResponse {
            provider: provider.into(),
            data: mapping::terraform(&self.catalog).to_string().into_bytes(),
        });
        Ok(Response::new(response.unwrap_or_default()))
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
        let instance = self.instances.of(&request)?;
        instance.configure(Arc::clone(&self.catalog), &properties(request.into_inner().args))?;
        Ok(Response::new(pb::ConfigureResponse {
            accept_secrets: true,
            supports_preview: true,
            supports_autonaming_configuration: true,
        }))
    }

    async fn invoke(&self, request: Request<pb::InvokeRequest>) -> Reply<pb::InvokeResponse> {
        let (session, request) = self.open(request)?;
        let result = session.invoke(&request.tok, properties(request.args)).await?;
        Ok(Response::new(pb::InvokeResponse { r#return: message(result), failures: Vec::new() }))
    }

    async fn call(&self, request: Request<pb::CallRequest>) -> Reply<pb::CallResponse> {
        let (session, request) = self.open(request)?;
        let result = session.call(&request.tok)?;
        Ok(Response::new(pb::CallResponse { r#return: message(result), failures: Vec::new() }))
    }

    async fn check(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        let (session, request) = self.open(request)?;
        let call = CheckCall {
            urn: request.urn,
            old: entry(String::new(), request.olds, request.old_outputs),
            inputs: properties(request.news),
            naming: convert::naming(request.autonaming, request.random_seed),
        };
        Ok(Response::new(convert::check_response(session.check(call).await)))
    }

    async fn diff(&self, request: Request<pb::DiffRequest>) -> Reply<pb::DiffResponse> {
        let (session, request) = self.open(request)?;
        let call = DiffCall {
            urn: request.urn,
            old: entry(request.id, request.old_inputs, request.olds),
            inputs: properties(request.news),
            ignore_changes: request.ignore_changes,
        };
        Ok(Response::new(convert::diff_response(&session.diff(call).await?)))
    }

    async fn create(&self, request: Request<pb::CreateRequest>) -> Reply<pb::CreateResponse> {
        let (session, request) = self.open(request)?;
        let call = WriteCall {
            urn: request.urn,
            old: None,
            inputs: properties(request.properties),
            ignore_changes: Vec::new(),
            timeout: convert::timeout(request.timeout),
            is_preview: request.preview,
        };
        let (id, properties) = convert::saved(session.write(call).await?)?;
        Ok(Response::new(pb::CreateResponse { id, properties }))
    }

    async fn read(&self, request: Request<pb::ReadRequest>) -> Reply<pb::ReadResponse> {
        let (session, request) = self.open(request)?;
        let found = session.read(&request.urn, entry(request.id, request.inputs, request.properties)).await?;
        let response =
            found.map(|it| pb::ReadResponse { id: it.id, properties: message(it.outputs), inputs: message(it.inputs) });
        Ok(Response::new(response.unwrap_or_default()))
    }

    type ListStream = stream::Iter<vec::IntoIter<Result<pb::ListResponse, Status>>>;

    async fn list(&self, request: Request<pb::ListRequest>) -> Reply<Self::ListStream> {
        let (session, request) = self.open(request)?;
        let call = ListCall {
            token: request.token,
            query: properties(request.query),
            limit: request.limit.try_into().unwrap_or_default(),
            page_size: request.page_size.try_into().unwrap_or_default(),
            after: request.continuation_token,
        };
        let responses = convert::list_responses(session.list(call).await?);
        Ok(Response::new(stream::iter(responses.map(Ok).collect::<Vec<_>>())))
    }

    async fn update(&self, request: Request<pb::UpdateRequest>) -> Reply<pb::UpdateResponse> {
        let (session, request) = self.open(request)?;
        let call = WriteCall {
            urn: request.urn,
            old: Some(entry(request.id, request.old_inputs, request.olds)),
            inputs: properties(request.news),
            ignore_changes: request.ignore_changes,
            timeout: convert::timeout(request.timeout),
            is_preview: request.preview,
        };
        let (_, properties) = convert::saved(session.write(call).await?)?;
        Ok(Response::new(pb::UpdateResponse { properties }))
    }

    async fn delete(&self, request: Request<pb::DeleteRequest>) -> Reply<()> {
        let (session, request) = self.open(request)?;
        let old = entry(request.id, request.old_inputs, request.properties);
        Ok(Response::new(session.delete(&request.urn, old, convert::timeout(request.timeout)).await?))
    }

    async fn cancel(&self, request: Request<()>) -> Reply<()> {
        self.instances.of(&request)?.cancel();
        Ok(Response::new(()))
    }
}
