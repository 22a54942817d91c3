//! Between each CSI resource type, and the [`Spec`] and [`Status`] that have the fields of them all.

use super::{
    kinds::{CsiVolume, CsiVolumeRegistration, ExternalVolume, Registered, Volume},
    parts::{
        Common, ExistingStorage, Health, KnownTopology, Legacy, NewStorage, Topologies, Topology, TopologyRequest,
    },
    spec::{Spec, Status},
};

impl From<CsiVolume> for Spec {
    fn from(CsiVolume { common, storage, capacity_min, capacity_max }: CsiVolume) -> Self {
        Self { capacity_min, capacity_max, ..storage.with(common) }
    }
}

impl From<Spec> for CsiVolume {
    fn from(spec: Spec) -> Self {
        let (storage, Spec { common, capacity_min, capacity_max, .. }) = (NewStorage::of(&spec), spec);
        Self { common, storage, capacity_min, capacity_max }
    }
}

impl From<ExternalVolume> for Spec {
    fn from(ExternalVolume { common, storage, legacy, capacity_min, capacity_max }: ExternalVolume) -> Self {
        Self { capacity_min, capacity_max, kind: legacy.kind, ..storage.with(common) }
    }
}

impl From<Spec> for ExternalVolume {
    fn from(spec: Spec) -> Self {
        let (storage, Spec { common, kind, capacity_min, capacity_max, .. }) = (NewStorage::of(&spec), spec);
        Self { common, storage, legacy: Legacy { kind }, capacity_min, capacity_max }
    }
}

impl From<CsiVolumeRegistration> for Spec {
    fn from(CsiVolumeRegistration { common, storage, capacity_min, capacity_max }: CsiVolumeRegistration) -> Self {
        Self { capacity_min, capacity_max, ..storage.with(common) }
    }
}

impl From<Spec> for CsiVolumeRegistration {
    fn from(spec: Spec) -> Self {
        let (storage, Spec { common, capacity_min, capacity_max, .. }) = (ExistingStorage::of(&spec), spec);
        Self { common, storage, capacity_min, capacity_max }
    }
}

impl From<Volume> for Spec {
    fn from(Volume { common, storage, legacy, access_mode, attachment_mode }: Volume) -> Self {
        Self { access_mode, attachment_mode, kind: legacy.kind, ..storage.with(common) }
    }
}

impl From<Spec> for Volume {
    fn from(spec: Spec) -> Self {
        let (storage, Spec { common, kind, access_mode, attachment_mode, .. }) = (ExistingStorage::of(&spec), spec);
        Self { common, storage, legacy: Legacy { kind }, access_mode, attachment_mode }
    }
}

impl NewStorage {
    fn of(spec: &Spec) -> Self {
        let Spec { capabilities, snapshot_id, clone_id, topology_request, .. } = spec.clone();
        Self { capabilities, snapshot_id, clone_id, topology_request }
    }

    fn with(self, common: Common) -> Spec {
        let Self { capabilities, snapshot_id, clone_id, topology_request } = self;
        Spec { capabilities, snapshot_id, clone_id, topology_request, ..Spec::new(common) }
    }
}

impl<const MARKED: bool> ExistingStorage<MARKED> {
    fn of(spec: &Spec) -> Self {
        let Spec { external_id, capabilities, context, topology_request, deregister_on_destroy, .. } = spec.clone();
        let topology_request = topology_request.map(|it| KnownTopology { required: it.required.map(remarked) });
        Self { external_id, capabilities: Some(capabilities), context, topology_request, deregister_on_destroy }
    }

    fn with(self, common: Common) -> Spec {
        let Self { external_id, capabilities, context, topology_request, deregister_on_destroy } = self;
        let request =
            |it: KnownTopology<MARKED>| TopologyRequest { required: it.required.map(remarked), preferred: None };
        let (capabilities, topology_request) = (capabilities.unwrap_or_default(), topology_request.map(request));
        Spec { external_id, capabilities, context, topology_request, deregister_on_destroy, ..Spec::new(common) }
    }
}

fn remarked<const FROM: bool, const TO: bool>(from: Topologies<FROM>) -> Topologies<TO> {
    Topologies { topologies: from.topologies.into_iter().map(|it| Topology { segments: it.segments }).collect() }
}

impl From<Registered> for Status {
    fn from(Registered { health, sizes }: Registered) -> Self {
        Self { health, sizes, ..Self::default() }
    }
}

impl From<Status> for Registered {
    fn from(Status { health, sizes, .. }: Status) -> Self {
        Self { health, sizes }
    }
}

impl From<Health> for Status {
    fn from(health: Health) -> Self {
        Self { health, ..Self::default() }
    }
}

impl From<Status> for Health {
    fn from(status: Status) -> Self {
        status.health
    }
}
