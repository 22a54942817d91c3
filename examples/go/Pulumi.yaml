name: shop-go
runtime: go
description: A web shop on Nomad, released through a migration, a canary and a smoke test

config:
  release:
    type: string
    description: The version of the shop to run
    default: "1.0"
  databasePassword:
    type: string
    description: The password that the shop's jobs read from a Nomad variable
    secret: true
