name: hello-yaml
runtime: yaml
description: A typed job, a variable and a policy. `make demo` deploys this project

config:
  greeting:
    type: string
    default: hello

resources:
  readers:
    type: nomad:AclPolicy
    properties:
      name: readers
      rulesHcl:
        fn::readFile: readers.policy.hcl

  settings:
    type: nomad:Variable
    properties:
      path: nomad/jobs/hello
      items:
        maintenance: "off"

  hello:
    type: nomad:Job
    properties:
      detach: false # Succeed only once the job is healthy.
      spec:
        id: hello
        update: { maxParallel: 3, minHealthyTime: 1s }
        groups:
          main:
            count: 1
            tasks:
              greet:
                rawExec:
                  command: /bin/sh
                  args: ["-c", "while echo $GREETING; do sleep 10; done"]
                env:
                  GREETING: ${greeting}
                resources: { cpu: 20, memory: 16 }

outputs:
  job: ${hello.name}
