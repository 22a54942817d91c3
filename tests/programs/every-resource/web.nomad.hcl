variable "namespace" {
  type = string
}

variable "cache" {
  type = string
}

job "web" {
  namespace = var.namespace

  group "main" {
    update {
      min_healthy_time = "1s"
    }

    # This places the group on the cache's node. With a driver that has mounts, add a `volume_mount` to the task.
    volume "cache" {
      type   = "host"
      source = var.cache
    }

    task "greet" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while cat local/greeting; do sleep 1; done"]
      }

      template {
        data        = "{{ with nomadVar \"nomad/jobs/web\" }}{{ .greeting }}{{ end }}\n"
        destination = "local/greeting"
        change_mode = "noop"
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }
  }
}
