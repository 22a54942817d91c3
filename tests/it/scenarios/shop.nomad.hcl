# A service in an older style, with much that Nomad rewrites on its way in.

variable "tag" {
  type    = string
  default = "latest"
}

job "shop" {
  datacenters = ["dc1"]

  update {
    stagger      = "15s"
    max_parallel = 1
  }

  dynamic "group" {
    for_each = {
      "shop.api"       = 8080
      "shop.web"       = 80
      "shop.search.v2" = 9200
      "shop.cache"     = 6379
      "shop.queue"     = 5672
    }
    labels = [group.key]

    content {
      count = 2

      task "server" {
        driver = "docker"

        config {
          image = "example/${group.key}:${var.tag}"

          port_map {
            main = group.value
          }

          logging {
            type = "syslog"

            config {
              tag             = group.key
              syslog-facility = "local0"
            }
          }
        }

        env {
          LISTEN = "${NOMAD_ADDR_main}"
        }

        service {
          name = "${JOB}-${group.value}"
          port = "main"
          tags = ["shop"]

          check {
            type     = "tcp"
            interval = "10s"
            timeout  = "2s"
          }
        }

        resources {
          cpu    = 100
          memory = 64

          network {
            mbits = 5
            port "main" {}
          }
        }
      }
    }
  }

  group "shop.db" {
    constraint {
      attribute = "${node.class}"
      value     = "storage"
    }

    task "db.primary" {
      driver      = "docker"
      kill_signal = "SIGINT"

      config {
        image = "example/db:${var.tag}"

        port_map {
          sql = 5432
        }
      }

      template {
        destination   = "local/db.conf"
        change_mode   = "signal"
        change_signal = "sighup"
        data          = <<-EOT
          listen = {{ env "NOMAD_ADDR_sql" }}
        EOT
      }

      resources {
        network {
          port "sql" {
            static = 5432
          }
        }
      }
    }
  }
}
