# What every Nomad in the tests and the demo has in common. It talks to nothing but loopback, which `nomad agent -dev`
# does not promise: that probes Consul and the metadata addresses of four clouds.
# Whoever starts the agent adds the data folder, the ports and the role.

bind_addr            = "127.0.0.1"
disable_update_check = true

advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}

consul {
  address          = "unix://no-consul.sock"
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}

server {
  # A busy machine must not make a client look lost.
  heartbeat_grace = "10m"
}

client {
  network_interface = "lo"

  # Room for every test at once. The tasks only sleep.
  cpu_total_compute = 100000
  memory_total_mb   = 100000

  # Finished allocations stay until a test collects them.
  gc_max_allocs            = 10000
  gc_disk_usage_threshold  = 99
  gc_inode_usage_threshold = 99

  options = {
    "driver.allowlist"     = "raw_exec"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  }
}

plugin "raw_exec" {
  config {
    enabled = true
  }
}
