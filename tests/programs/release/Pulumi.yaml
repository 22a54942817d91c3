name: test
runtime: yaml

resources:
  migrate:
    type: nomad:Job
    properties:
      jobspec:
        fn::readFile: migrate.nomad.hcl
      detach: false

  web:
    type: nomad:Job
    properties:
      jobspec:
        fn::readFile: web.nomad.hcl
      detach: false
    options:
      dependsOn: ["${migrate}"]

  smokeJob:
    type: nomad:Job
    properties:
      jobspec:
        fn::readFile: smoke.nomad.hcl
  smoke:
    type: nomad:JobDispatch
    properties:
      jobId: ${smokeJob.name}
      triggers: ["${web.deploymentId}"]

  promotion:
    type: nomad:DeploymentPromotion
    properties:
      deploymentId: ${web.deploymentId}
    options:
      dependsOn: ["${smoke}"]

  seedJob:
    type: nomad:Job
    properties:
      jobspec:
        fn::readFile: seed.nomad.hcl
  seed:
    type: nomad:JobDispatch
    properties:
      jobId: ${seedJob.name}
      meta:
        dataset: countries
      triggers: ["${web.deploymentId}"]
    options:
      dependsOn: ["${promotion}"]

variables:
  canaries:
    fn::invoke:
      function: nomad:getService
      arguments:
        serviceName: web
        namespace: ${web.namespace} # An output of the job makes the lookup wait for it.
        filter: '"canary" in Tags'
      return: registrations

outputs:
  canaries: ${canaries}
