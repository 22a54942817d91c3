job "ID" {
  type        = "batch"
  all_at_once = true

  periodic {
    cron             = "0 3 * * *"
    prohibit_overlap = true
    time_zone        = "Europe/Paris"
  }
  parameterized {
    meta_required = ["day"]
    meta_optional = ["verbose", "dry"]
  }

  group "report" {
    network {}

    task "run" {
      driver = "exec"
      config {
        command = "report"
      }
      dispatch_payload {
        file = "input.json"
      }
      artifact {
        source = "https://example.com/bin/report"
        mode   = "file"
      }
      template {
        destination = "local/env"
        data        = "A=1"
        env         = true
        change_mode = "script"
        change_script {
          command = "/bin/reload"
        }
      }
      resources {
        network {
          mbits = 10
          port "metrics" {}
        }
      }
      scaling "cpu" {
        policy {
          cooldown = "5m"
        }
      }
    }
  }
}
