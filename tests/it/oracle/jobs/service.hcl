job "ID" {
  namespace   = "shop"
  datacenters = ["dc1", "dc2"]
  priority    = 60

  meta {
    owner = "web team"
    empty = ""
  }

  # since 1.8
  ui {
    description = "The shop"
    link {
      label = "runbook"
      url   = "https://example.com/runbook"
    }
  }

  constraint {
    attribute = "${attr.kernel.name}"
    value     = "linux"
  }
  constraint {
    attribute = "${meta.rack}"
    operator  = "is_set"
  }
  affinity {
    attribute = "${node.class}"
    value     = "fast"
  }
  spread {
    attribute = "${node.datacenter}"
    target "dc1" {
      percent = 60
    }
    target "dc2" {
      percent = 30
    }
  }
  update {
    max_parallel = 2
    stagger      = "10s"
    auto_revert  = true
  }
  migrate {
    max_parallel = 2
  }
  reschedule {
    delay = "20s"
  }

  group "web.eu" {
    count          = 3
    shutdown_delay = "3s"

    meta {
      tier = "front"
    }
    update {
      canary = 1
    }
    restart {
      attempts = 4
    }
    ephemeral_disk {
      sticky = true
      size   = 500
    }
    spread {
      attribute = "${meta.rack}"
    }
    # since 1.8
    disconnect {
      lost_after = "1h"
    }
    volume "data" {
      type   = "host"
      source = "data"
    }
    volume "shared" {
      type            = "csi"
      source          = "shared"
      access_mode     = "multi-node-multi-writer"
      attachment_mode = "file-system"
      mount_options {
        fs_type     = "ext4"
        mount_flags = ["noatime"]
      }
    }
    network {
      mode     = "bridge"
      hostname = "web"
      dns {
        servers = ["192.0.2.1", "192.0.2.2"]
      }
      port "http" {
        to = 8080
      }
      port "admin" {
        static = 9000
      }
    }
    service {
      name        = "${JOB}-http"
      port        = "http"
      tags        = ["a", "b"]
      canary_tags = ["canary"]
      meta {
        version = "1"
      }
      check_restart {
        limit = 3
      }
      check {
        type     = "http"
        path     = "/health"
        interval = "10s"
        timeout  = "2s"
        header {
          Accept = ["text/plain"]
        }
      }
    }

    task "app" {
      driver       = "docker"
      user         = "nobody"
      kill_signal  = "SIGINT"
      kill_timeout = "20s"

      config {
        image    = "app:1"
        args     = ["--port", "8080"]
        ports    = ["http"]
        cap_add  = []
        init     = false
        shm_size = 9007199254740993
        weight   = 1 / 3
        logging {
          type = "syslog"
          config {
            tag = "app"
          }
        }
        mount {
          target = "/a"
        }
        mount {
          target = "/b"
        }
      }
      env {
        MODE  = "live"
        EMPTY = ""
      }
      meta {
        release = "one"
      }
      resources {
        cpu        = 200
        memory     = 128
        memory_max = 256
        device "nvidia/gpu" {
          constraint {
            attribute = "${device.attr.memory}"
            operator  = ">="
            value     = "2 GiB"
          }
        }
      }
      logs {
        max_files = 3
      }
      volume_mount {
        volume      = "data"
        destination = "/data"
      }
      artifact {
        source = "https://example.com/a.tgz"
        options {
          checksum = "md5:df6a4178aec9fbdc1d6d7e3634d1bc33"
        }
      }
      artifact {
        source = "https://example.com/b.tgz"
      }
      template {
        destination   = "local/app.conf"
        data          = "port = 8080\nmode = live\n"
        change_mode   = "signal"
        change_signal = "sighup"
        uid           = 0
        wait {
          min = "1s"
          max = "4s"
        }
      }
      service {
        name = "${TASK}-admin"
        port = "admin"
        check {
          name     = "script"
          type     = "script"
          command  = "/bin/check"
          args     = ["-q"]
          interval = "10s"
          timeout  = "2s"
        }
      }
      # since 1.7
      action "flush" {
        command = "/bin/flush"
        args    = ["--all"]
      }
    }

    task "init" {
      driver = "exec"
      config {
        command = "/bin/true"
      }
      lifecycle {
        hook = "prestart"
      }
      restart {
        attempts = 0
      }
    }
  }

  group "worker" {
    count = 2
    scaling {
      enabled = false
      min     = 1
      max     = 5
      policy {
        cooldown = "1m"
        check "load" {
          query = "avg_cpu"
          strategy "target-value" {
            target = 70
          }
        }
      }
    }
    task "work" {
      driver = "exec"
      config {
        command = "/bin/work"
      }
      resources {
        cores = 1
      }
    }
  }
}
