description: Rules for Nomad jobs
runtime: python
