job "web" {
  group "web" {
    count = 2

    update {
      min_healthy_time = "1s"
    }

    task "app" {
      driver = "raw_exec"

      config {
        command = "/bin/sleep"
        args    = ["86400"]
      }

      resources {
        memory = 64
      }
    }
  }
}
