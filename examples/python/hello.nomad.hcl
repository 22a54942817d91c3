job "hello" {
  group "main" {
    count = 1

    update {
      min_healthy_time = "1s"
    }

    task "greet" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while echo hello; do sleep 10; done"]
      }
    }
  }
}
