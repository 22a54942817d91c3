//! The floor: a provider that does nothing. It stores the inputs and no outputs, and hands back any state that it is
//! given. The benchmark's own binary becomes this when it is started under the plugin's name.

use std::net::Ipv4Addr;

use tonic::{
    Request, Response, Status,
    transport::{Server, server::TcpIncoming},
};

use crate::support::{
    pulumirpc::{
        self as pb,
        resource_provider_server::{ResourceProvider, ResourceProviderServer},
    },
    tools,
};

pub fn serve() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    runtime.block_on(async {
        let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap().with_nodelay(Some(true));
        println!("{}", incoming.local_addr().unwrap().port());
        Server::builder().serve_with_incoming(ResourceProviderServer::new(Floor), incoming).await.unwrap();
    });
}

struct Floor;

type Reply<T> = Result<Response<T>, Status>;

fn not_measured<T>() -> Reply<T> {
    Err(Status::failed_precondition("the floor only creates stacks, and runs them unchanged"))
}

#[tonic::async_trait]
impl ResourceProvider for Floor {
    async fn handshake(&self, _: Request<pb::ProviderHandshakeRequest>) -> Reply<pb::ProviderHandshakeResponse> {
        Ok(Response::new(pb::ProviderHandshakeResponse { accept_secrets: true, ..Default::default() }))
    }

    async fn get_plugin_info(&self, _: Request<()>) -> Reply<pb::PluginInfo> {
        Ok(Response::new(pb::PluginInfo { version: tools::VERSION.into() }))
    }

    async fn get_schema(&self, _: Request<pb::GetSchemaRequest>) -> Reply<pb::GetSchemaResponse> {
        Ok(Response::new(pb::GetSchemaResponse { schema: include_str!("../../sdk-schema/schema.json").into() }))
    }

    async fn check_config(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        self.check(request).await
    }

    async fn diff_config(&self, request: Request<pb::DiffRequest>) -> Reply<pb::DiffResponse> {
        self.diff(request).await
    }

    async fn configure(&self, _: Request<pb::ConfigureRequest>) -> Reply<pb::ConfigureResponse> {
        Ok(Response::new(pb::ConfigureResponse { accept_secrets: true, supports_preview: true, ..Default::default() }))
    }

    async fn check(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        let pb::CheckRequest { olds, news, .. } = request.into_inner();
        let inputs = olds.filter(|olds| !olds.fields.is_empty()).or(news);
        Ok(Response::new(pb::CheckResponse { inputs, failures: Vec::new() }))
    }

    async fn diff(&self, _: Request<pb::DiffRequest>) -> Reply<pb::DiffResponse> {
        let changes = pb::diff_response::DiffChanges::DiffNone.into();
        Ok(Response::new(pb::DiffResponse { changes, ..Default::default() }))
    }

    async fn read(&self, request: Request<pb::ReadRequest>) -> Reply<pb::ReadResponse> {
        let pb::ReadRequest { id, properties, inputs, .. } = request.into_inner();
        Ok(Response::new(pb::ReadResponse { id, properties, inputs }))
    }

    async fn cancel(&self, _: Request<()>) -> Reply<()> {
        Ok(Response::new(()))
    }

    async fn attach(&self, _: Request<pb::PluginAttach>) -> Reply<()> {
        not_measured()
    }

    async fn get_mappings(&self, _: Request<pb::GetMappingsRequest>) -> Reply<pb::GetMappingsResponse> {
        not_measured()
    }

    async fn get_mapping(&self, _: Request<pb::GetMappingRequest>) -> Reply<pb::GetMappingResponse> {
        not_measured()
    }

    type ListStream = tonic::Streaming<pb::ListResponse>;

    async fn list(&self, _: Request<pb::ListRequest>) -> Reply<Self::ListStream> {
        not_measured()
    }

    async fn invoke(&self, _: Request<pb::InvokeRequest>) -> Reply<pb::InvokeResponse> {
        not_measured()
    }

    async fn call(&self, _: Request<pb::CallRequest>) -> Reply<pb::CallResponse> {
        not_measured()
    }

    async fn create(&self, _: Request<pb::CreateRequest>) -> Reply<pb::CreateResponse> {
        Ok(Response::new(pb::CreateResponse { id: "floor".into(), properties: None }))
    }

    async fn update(&self, _: Request<pb::UpdateRequest>) -> Reply<pb::UpdateResponse> {
        not_measured()
    }

    async fn delete(&self, _: Request<pb::DeleteRequest>) -> Reply<()> {
        not_measured()
    }
}
