name: hello-yaml
runtime: yaml
description: One Nomad job, on the cluster that nomad:address or NOMAD_ADDR names

config:
  greeting:
    type: string
    default: hello

resources:
  hello:
    type: nomad:Job
    properties:
      jobspec:
        fn::readFile: hello.nomad.hcl
      hcl2:
        vars:
          greeting: ${greeting}
      # Succeed only once the job is healthy.
      detach: false
    options:
      # Without a version, Pulumi prefers an official plugin in its cache to this one.
      version: 2.6.1

outputs:
  job: ${hello.name}
