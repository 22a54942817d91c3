variable "namespace" {
  type    = string
  default = "default"
}

variable "greeting" {
  type = string
}

job "hello" {
  namespace = var.namespace

  group "main" {
    count = 1

    update {
      max_parallel     = 3
      min_healthy_time = "1s"
    }

    task "greet" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while echo $GREETING; do sleep 10; done"]
      }

      env {
        GREETING = var.greeting
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }
  }
}
