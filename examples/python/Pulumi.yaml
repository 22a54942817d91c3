name: hello-python
runtime: python
description: One Nomad job, on the official SDK
