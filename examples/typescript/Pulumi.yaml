name: hello-typescript
runtime: nodejs
description: A Nomad job in a namespace of its own

config:
  address:
    type: string
    description: The cluster's address, such as http://127.0.0.1:4646
  greeting:
    type: string
    default: hello
  keepOutsideChanges:
    type: boolean
    description: Leave what others do to the job in place, until the program itself changes
    default: false
