name: shop
runtime: yaml

resources:
  web:
    type: nomad:Job
    properties:
      jobspec:
        fn::readFile: web.nomad.hcl
    options:
      version: 2.6.1
