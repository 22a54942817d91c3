job "hello" {
  group "hello" {
    task "greet" {
      driver = "DRIVER"

      config {
        command = "/bin/sh"
        args    = ["-c", "while echo Hello from Pulumi; do sleep 60; done"]
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }
  }
}
