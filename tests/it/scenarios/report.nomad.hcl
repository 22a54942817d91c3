variable "tag" {
  type    = string
  default = "latest"
}

job "report.nightly" {
  type = "batch"

  periodic {
    cron             = "0 3 29 2 *"
    prohibit_overlap = true
  }

  # job meta

  group "report" {
    network {}

    # group meta

    task "render" {
      driver = "docker"

      config {
        image = "example/report:${var.tag}"
      }

      artifact {
        source      = "https://files.invalid/report.tar.gz"
        destination = "local/"
      }

      # task meta
    }
  }
}
