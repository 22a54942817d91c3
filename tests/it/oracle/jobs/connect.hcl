job "ID" {
  meta {
    colour = "blue"
  }

  group "api" {
    network {
      mode = "bridge"
      port "http" {
        static = 8080
      }
    }
    service {
      name = "${NOMAD_JOB_NAME}-${NOMAD_META_colour}"
      port = "http"
      check {
        type     = "http"
        path     = "/health"
        expose   = true
        interval = "10s"
        timeout  = "2s"
      }
      connect {
        sidecar_service {
          tags = ["proxy"]
          proxy {
            upstreams {
              destination_name = "db"
              local_bind_port  = 5432
              config {
                connect_timeout_ms = 5000
              }
            }
            expose {
              path {
                path            = "/metrics"
                protocol        = "http"
                local_path_port = 9090
                listener_port   = "http"
              }
            }
          }
        }
        sidecar_task {
          kill_signal = "SIGQUIT"
          config {
            image = "envoy:1"
          }
          env {
            LEVEL = "debug"
          }
          resources {
            cpu = 50
          }
        }
      }
    }
    task "app" {
      driver = "docker"
      config {
        image = "api:1"
      }
    }
  }
}
