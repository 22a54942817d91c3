job "ID" {
  group "ingress" {
    network {
      mode = "bridge"
      port "inbound" {
        static = 8080
      }
    }
    service {
      name = "ingress"
      port = "inbound"
      connect {
        gateway {
          ingress {
            tls {
              enabled         = true
              tls_min_version = "TLSv1_2"
            }
            listener {
              port     = 8080
              protocol = "http"
              service {
                name  = "api"
                hosts = ["api.example.com"]
              }
            }
          }
        }
      }
    }
  }

  group "terminating" {
    network {
      mode = "bridge"
    }
    service {
      name = "egress"
      connect {
        gateway {
          proxy {
            connect_timeout = "2s"
          }
          terminating {
            service {
              name = "billing"
            }
          }
        }
      }
    }
  }

  group "mesh" {
    network {
      mode = "bridge"
      port "wan" {}
    }
    service {
      name = "mesh"
      port = "wan"
      connect {
        gateway {
          mesh {}
        }
      }
    }
  }
}
