job "drivers" {
  group "web" {
    network {
      port "http" {}
    }

    task "docker" {
      driver = "docker"

      config {
        image        = "app:1"
        args         = ["--port", 8080, "${NOMAD_PORT_http}"]
        ports        = ["http"]
        ipv4_address = "10.0.0.2"
        shm_size     = 1024
        port_map     = { myPort = 80 }
        labels       = { "example.com/costCenter" = "ml" }
        mounts       = [{ type = "bind", bind_options = { propagation = "rshared" } }]
      }

      template {
        destination = "local/run.sh"
        change_mode = "noop"
        data        = <<-EOT
          echo "$HOME" `id` \
            $${PATH}
        EOT
      }
    }

    task "exec" {
      driver = "exec"

      config {
        command = "/bin/true"
      }
    }

    task "java" {
      driver = "java"

      config {
        class = "Main"
      }
    }

    task "newer" {
      driver = "raw_exec"

      config {
        command  = "/bin/true"
        newerKey = { someName = [1, 2.5] }
      }
    }
  }
}
