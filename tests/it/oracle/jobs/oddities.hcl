job "ID" {
  namespace = "shop"

  update {
    max_parallel = 0
  }

  group "native" {
    network {
      port "http" {}
    }
    service {
      name = "native"
      port = "http"
      check {
        type     = "tcp"
        interval = "10s"
        timeout  = "2s"
      }
      connect {
        native = true
      }
    }
    task "app" {
      driver = "exec"
    }
  }

  group "nomad-services" {
    count = 0
    network {
      port "http" {}
    }
    service {
      provider = "nomad"
      port     = "http"
      check {
        type     = "tcp"
        interval = "10s"
        timeout  = "2s"
      }
    }
    task "app" {
      driver = "exec"
      service {
        provider = "nomad"
        name     = "${BASE}"
      }
    }
  }

  # since 1.8
  group "transparent" {
    network {
      mode = "bridge"
    }
    service {
      name = "transparent-${NOMAD_GROUP_NAME}"
      port = "9000"
      connect {
        sidecar_service {
          proxy {
            transparent_proxy {}
          }
        }
      }
    }
    task "app" {
      driver = "podman"
    }
  }

  group "name-taken" {
    network {
      mode = "bridge"
    }
    service {
      name = "taken"
      port = "9000"
      connect {
        sidecar_service {}
      }
    }
    task "connect-proxy-taken" {
      driver = "exec"
    }
  }

  group "own-proxy" {
    network {
      mode = "bridge"
    }
    service {
      name = "own"
      port = "9000"
      connect {
        sidecar_service {
          port = "proxy"
        }
        sidecar_task {
          name   = "envoy"
          driver = "exec"
          config {
            command = "envoy"
          }
        }
      }
    }
    task "app" {
      driver = "exec"
    }
  }

  group "host-gateway" {
    network {
      mode = "host"
      port "wan" {}
    }
    service {
      name = "host-mesh"
      port = "wan"
      connect {
        gateway {
          mesh {}
        }
      }
    }
  }

  group "own-constraints" {
    max_client_disconnect = "1h"

    constraint {
      attribute = "${attr.consul.version}"
      operator  = "semver"
      value     = ">= 1.15.0"
    }
    volume "untyped" {
      source = "dropped"
    }
    service {
      name = "constrained"
    }
    task "app" {
      driver       = "exec"
      kill_timeout = "0s"
    }
  }

  group "autoscaled" {
    scaling {
      min = 2
      max = 9
    }
    task "app" {
      driver = "exec"
    }
  }

  # since 1.11
  group "regional" {
    network {
      mode = "bridge"
    }
    service {
      name = "in-${NOMAD_REGION}"
      port = "9000"
      connect {
        sidecar_service {}
      }
    }
    task "app" {
      driver = "exec"
    }
  }

  # since 1.11
  group "secrets" {
    task "app" {
      driver = "exec"
      secret "a" {
        provider = "nomad"
        path     = "nomad/jobs/a"
      }
      secret "b" {
        provider = "aws"
        path     = "b"
        env {
          REGION = "eu"
        }
      }
    }
  }
}
