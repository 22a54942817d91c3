job "ID" {
  namespace = "shop"
  type      = "system"

  group "agent" {
    consul {}
    network {
      port "http" {}
    }
    service {
      name = "agent"
      port = "http"
    }

    task "plugin" {
      driver = "docker"
      config {
        image = "csi:1"
      }
      csi_plugin {
        id   = "disks"
        type = "node"
      }
      vault {
        policies      = ["read"]
        change_mode   = "signal"
        change_signal = "sigusr1"
      }
      template {
        destination = "local/token"
        data        = "{{ key \"token\" }}"
      }
      identity {
        env = true
      }
      # since 1.7
      identity {
        name          = "cloud"
        aud           = ["cloud.example.com"]
        file          = true
        ttl           = "1h"
        change_mode   = "signal"
        change_signal = "sighup"
      }
      service {
        name = "plugin"
        # since 1.7
        identity {
          aud = ["consul.io"]
          ttl = "2h"
        }
      }
    }
  }
}
