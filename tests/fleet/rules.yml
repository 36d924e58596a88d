# SPDX-License-Identifier: GPL-2.0-only OR MIT
# promtool test rules tests/fleet/rules.yml
rule_files:
  - ../../packaging/prometheus/gpulink.rules.yml
evaluation_interval: 1m
group_eval_order: [gpulink-problems, gpulink-monitor, gpulink-fleet]

tests:
  - name: each problem raises one alert at once, until it is silenced or closed
    interval: 1m
    input_series:
      - series: gpulink_problem{instance="a", kind="link-down", subject="0000:05:00.0/xgmi1", severity="critical", reason="link-dropped", silenced="false"}
        values: 1 stale
      - series: gpulink_problem{instance="a", kind="path-weight-increased", subject="0000:05:00.0-0000:27:00.0", severity="warning", reason="detour", silenced="false"}
        values: 1 stale
      - series: gpulink_problem{instance="a", kind="link-flapping", subject="0000:05:00.0/xgmi2", severity="warning", reason="link-flapping", silenced="false"}
        values: 1 stale
      - series: gpulink_problem{instance="a", kind="link-errors", subject="0000:05:00.0/xgmi3", severity="warning", reason="error-outlier", silenced="false"}
        values: 1 stale
      - series: gpulink_problem{instance="a", kind="device-errors", subject="0000:05:00.0", severity="warning", reason="error-rate", silenced="false"}
        values: 1 stale
      - series: gpulink_problem{instance="a", kind="device-lost", subject="0000:47:00.0", severity="critical", reason="device-removed", silenced="false"}
        values: 1 stale
      - series: gpulink_problem{instance="b", kind="device-lost", severity="critical", reason="gpu-missing", silenced="false"}
        values: 1 stale
      - series: gpulink_problem{instance="b", kind="link-degraded", severity="warning", reason="topology-differs", silenced="false"}
        values: 1 stale
      - series: gpulink_problem{instance="b", kind="device-isolated", subject="0000:05:00.0", severity="critical", reason="no-links", silenced="false"}
        values: 1 stale
      - { series: 'gpulink_problem{instance="a", kind="link-down", silenced="true"}', values: 1 1 }
      - { series: 'gpulink_problem{instance="a", kind="path-weight-increased", silenced="true"}', values: 1 1 }
      - { series: 'gpulink_problem{instance="a", kind="link-flapping", silenced="true"}', values: 1 1 }
      - { series: 'gpulink_problem{instance="a", kind="link-errors", silenced="true"}', values: 1 1 }
      - { series: 'gpulink_problem{instance="a", kind="device-lost", silenced="true"}', values: 1 1 }
      - { series: 'gpulink_problem{instance="a", kind="driver-error", silenced="true"}', values: 1 1 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 1m, exp_samples: [] }
    alert_rule_test:
      - alertname: GpulinkLinkDown
        eval_time: 0m
        exp_alerts:
          - exp_labels: { instance: a, kind: link-down, subject: "0000:05:00.0/xgmi1", severity: critical, reason: link-dropped, silenced: "false" }
            exp_annotations:
              summary: "a: link 0000:05:00.0/xgmi1 is down (link-dropped)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#link-down
      - alertname: GpulinkPathWeightGrown
        eval_time: 0m
        exp_alerts:
          - exp_labels: { instance: a, kind: path-weight-increased, subject: "0000:05:00.0-0000:27:00.0", severity: warning, reason: detour, silenced: "false" }
            exp_annotations:
              summary: "a: path 0000:05:00.0-0000:27:00.0 has become longer (detour)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#path-weight-increased
      - alertname: GpulinkLinkFlapping
        eval_time: 0m
        exp_alerts:
          - exp_labels: { instance: a, kind: link-flapping, subject: "0000:05:00.0/xgmi2", severity: warning, reason: link-flapping, silenced: "false" }
            exp_annotations:
              summary: "a: link 0000:05:00.0/xgmi2 keeps dropping"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#link-flapping
      - alertname: GpulinkErrorsRising
        eval_time: 0m
        exp_alerts:
          - exp_labels: { instance: a, kind: link-errors, subject: "0000:05:00.0/xgmi3", severity: warning, reason: error-outlier, silenced: "false" }
            exp_annotations:
              summary: "a: errors are rising on 0000:05:00.0/xgmi3 (error-outlier)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#link-errors
          - exp_labels: { instance: a, kind: device-errors, subject: "0000:05:00.0", severity: warning, reason: error-rate, silenced: "false" }
            exp_annotations:
              summary: "a: errors are rising on 0000:05:00.0 (error-rate)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#device-errors
      - alertname: GpulinkDeviceLost
        eval_time: 0m
        exp_alerts:
          - exp_labels: { instance: a, kind: device-lost, subject: "0000:47:00.0", severity: critical, reason: device-removed, silenced: "false" }
            exp_annotations:
              summary: "a: 0000:47:00.0 is lost (device-removed)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#device-lost
          - exp_labels: { instance: b, kind: device-lost, severity: critical, reason: gpu-missing, silenced: "false" }
            exp_annotations:
              summary: "b: a GPU is lost (gpu-missing)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#device-lost
      - alertname: GpulinkProblem
        eval_time: 0m
        exp_alerts:
          - exp_labels: { instance: b, kind: link-degraded, severity: warning, reason: topology-differs, silenced: "false" }
            exp_annotations:
              summary: "b: link-degraded on the node (topology-differs)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#link-degraded
          - exp_labels: { instance: b, kind: device-isolated, subject: "0000:05:00.0", severity: critical, reason: no-links, silenced: "false" }
            exp_annotations:
              summary: "b: device-isolated on 0000:05:00.0 (no-links)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#device-isolated

  - name: a node that stays unknown is blind, and one that trains is not
    interval: 1m
    input_series:
      - { series: 'gpulink_node_health{instance="blind", state="unknown"}', values: 1x15 }
      - { series: 'gpulink_node_health{instance="training", state="unknown"}', values: 0x5 1x4 0x5 }
      - { series: 'gpulink_node_health{instance="well", state="unknown"}', values: 0x15 }
      - { series: 'gpulink_node_health{instance="well", state="ok"}', values: 1x15 }
    alert_rule_test:
      - alertname: GpulinkMonitorBlind
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: blind, severity: warning }
            exp_annotations:
              summary: "blind: gpulinkd cannot judge the node"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#blind-monitor

  - name: a crash and a lost file are silence; a clean stop, a removal and a node that is off are not
    interval: 1m
    input_series:
      - { series: 'up{instance="well"}', values: 1x20 }
      - { series: 'gpulink_running{instance="well"}', values: 1x20 }
      - { series: 'node_textfile_mtime_seconds{instance="well", file="gpulink.prom"}', values: 0+60x20 }
      - { series: 'node_textfile_mtime_seconds{instance="well", file="apt.prom"}', values: 0x20 }
      - { series: 'gpulink_running{instance="crashed"}', values: 1x20 }
      - series: node_textfile_mtime_seconds{instance="crashed", file="/var/lib/prometheus/node-exporter/gpulink.prom"}
        values: 0+60x5 300x14
      - { series: 'node_textfile_mtime_seconds{instance="crashed", file="apt.prom"}', values: 0+60x20 }
      - { series: 'up{instance="unparsable"}', values: 1x20 }
      - { series: 'gpulink_running{instance="unparsable"}', values: 1x5 stale }
      - { series: 'up{instance="stopped"}', values: 1x20 }
      - { series: 'gpulink_running{instance="stopped"}', values: 1x4 0x15 }
      - { series: 'node_textfile_mtime_seconds{instance="stopped", file="gpulink.prom"}', values: 0+60x5 300x14 }
      - { series: 'up{instance="removed"}', values: 1x20 }
      - { series: 'gpulink_running{instance="removed"}', values: 1x4 0 stale }
      - { series: 'up{instance="off"}', values: 1x5 0x14 }
      - { series: 'gpulink_running{instance="off"}', values: 1x5 stale }
      - { series: 'up{instance="no-gpus"}', values: 1x20 }
    alert_rule_test:
      - { alertname: GpulinkMonitorSilent, eval_time: 8m, exp_alerts: [] }
      - { alertname: GpulinkMonitorStopped, eval_time: 20m, exp_alerts: [] }
      - alertname: GpulinkMonitorSilent
        eval_time: 12m
        exp_alerts:
          - exp_labels: { instance: crashed, severity: warning }
            exp_annotations:
              summary: "crashed: gpulinkd has fallen silent without being stopped"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#silent-monitor
          - exp_labels: { instance: unparsable, severity: warning }
            exp_annotations:
              summary: "unparsable: gpulinkd has fallen silent without being stopped"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#silent-monitor

  - name: a stop is mentioned after four hours
    interval: 1m
    input_series:
      - { series: 'gpulink_running{instance="stopped"}', values: 0x240 }
      - { series: 'gpulink_running{instance="well"}', values: 1x240 }
    alert_rule_test:
      - { alertname: GpulinkMonitorStopped, eval_time: 239m, exp_alerts: [] }
      - alertname: GpulinkMonitorStopped
        eval_time: 240m
        exp_alerts:
          - exp_labels: { instance: stopped, severity: info }
            exp_annotations:
              summary: "stopped: gpulinkd has been stopped for hours"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#stopped-monitor

  - name: a domain on one node shrinks, unless it only trains or the cause is silenced
    interval: 1m
    input_series:
      - { series: 'gpulink_domain_gpus{instance="shrunk", domain="0000:05:00.0"}', values: 7x20 }
      - { series: 'gpulink_domain_baseline_gpus{instance="shrunk", domain="0000:05:00.0"}', values: 8x20 }
      - { series: 'gpulink_node_health{instance="shrunk", state="ok"}', values: 0x20 }
      - { series: 'gpulink_domain_gpus{instance="training", domain="0000:05:00.0"}', values: 8x11 1x3 8x4 }
      - { series: 'gpulink_domain_baseline_gpus{instance="training", domain="0000:05:00.0"}', values: 8x20 }
      - { series: 'gpulink_domain_gpus{instance="silenced", domain="0000:05:00.0"}', values: 7x20 }
      - { series: 'gpulink_domain_baseline_gpus{instance="silenced", domain="0000:05:00.0"}', values: 8x20 }
      - { series: 'gpulink_node_health{instance="silenced", state="ok"}', values: 1x20 }
    alert_rule_test:
      - alertname: GpulinkDomainShrunk
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: shrunk, domain: "0000:05:00.0", severity: warning }
            exp_annotations:
              summary: "shrunk: domain 0000:05:00.0 is down to 7 GPUs"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#shrunken-domain

  # Each cluster_uuid is a rack of two trays with a GPU each, named for what its second tray does.
  - name: a rack's domain shrinks, unless a tray only reboots, is stopped or is silenced
    interval: 1m
    input_series:
      - { series: 'gpulink_fabric_healthy{instance="a1", cluster_uuid="fails", clique="1"}', values: 1x30 }
      - { series: 'gpulink_fabric_healthy{instance="a2", cluster_uuid="fails", clique="1"}', values: 1x4 0x25 }
      - { series: 'gpulink_node_health{instance="a2", state="ok"}', values: 1x4 0x25 }
      - { series: 'gpulink_problem{instance="a2", silenced="false"}', values: _x5 1x25 }
      - { series: 'gpulink_fabric_healthy{instance="b1", cluster_uuid="moves", clique="1"}', values: 1x30 }
      - { series: 'gpulink_fabric_healthy{instance="b2", cluster_uuid="moves", clique="1"}', values: 1x4 stale }
      - { series: 'gpulink_fabric_healthy{instance="b2", cluster_uuid="moves", clique="2"}', values: _x5 1x25 }
      - { series: 'gpulink_node_health{instance="b2", state="ok"}', values: 1x30 }
      - { series: 'gpulink_running{instance="b2"}', values: 1x30 }
      - { series: 'gpulink_fabric_healthy{instance="c1", cluster_uuid="reboots", clique="1"}', values: 1x30 }
      - { series: 'gpulink_fabric_healthy{instance="c2", cluster_uuid="reboots", clique="1"}', values: 1x14 stale _x7 0x2 1x4 }
      - { series: 'gpulink_fabric_healthy{instance="d1", cluster_uuid="stops", clique="1"}', values: 1x30 }
      - { series: 'gpulink_fabric_healthy{instance="d2", cluster_uuid="stops", clique="1"}', values: 1x4 stale }
      - { series: 'gpulink_running{instance="d2"}', values: 1x4 0x25 }
      - { series: 'gpulink_fabric_healthy{instance="e1", cluster_uuid="silenced", clique="1"}', values: 1x30 }
      - { series: 'gpulink_fabric_healthy{instance="e2", cluster_uuid="silenced", clique="1"}', values: 1x4 0x25 }
      - { series: 'gpulink_node_health{instance="e2", state="ok"}', values: 1x30 }
      - { series: 'gpulink_problem{instance="e2", silenced="true"}', values: _x5 1x25 }
      # Nodes that stand alone have no cluster, and form no domain together.
      - { series: 'gpulink_fabric_healthy{instance="f1", clique="0"}', values: 1x30 }
      - { series: 'gpulink_fabric_healthy{instance="f2", clique="0"}', values: 1x4 stale }
    alert_rule_test:
      - alertname: GpulinkRackDomainShrunk
        eval_time: 22m
        exp_alerts:
          - exp_labels: { cluster_uuid: fails, clique: "1", severity: warning }
            exp_annotations:
              summary: NVLink domain fails, clique 1, is down to 1 healthy GPUs
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#shrunken-domain
          - exp_labels: { cluster_uuid: moves, clique: "1", severity: warning }
            exp_annotations:
              summary: NVLink domain moves, clique 1, is down to 1 healthy GPUs
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#shrunken-domain

  - name: a critical problem that no evaluation saw open raises an alert, and no other does
    interval: 30s
    input_series:
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="first", kind="link-down", subject="nic/rdma1", reason="port-down", state="mended"}
        values: _x4 100x9 stale
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="returns", kind="device-lost", subject="gpu", reason="device-removed", state="mended"}
        values: _x4 100x9 stale
      # Scraped, but only between two evaluations
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="between", kind="link-down", subject="nic/rdma1", reason="port-down", state="open"}
        values: _x3 80 stale
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="between", kind="link-down", subject="nic/rdma1", reason="port-down", state="mended"}
        values: _x4 80x9 stale
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="seen", kind="link-down", subject="nic/rdma1", reason="port-down", state="open"}
        values: _x2 50 50 stale
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="seen", kind="link-down", subject="nic/rdma1", reason="port-down", state="mended"}
        values: _x4 50x9 stale
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="again", kind="link-down", subject="nic/rdma1", reason="port-down", state="open"}
        values: 5 stale
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="again", kind="link-down", subject="nic/rdma1", reason="port-down", state="mended"}
        values: _ 5x2 100x9 stale
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="down", kind="link-down", subject="nic/rdma1", reason="port-down", state="mended"}
        values: _x4 100x9 stale
      - series: gpulink_problem{instance="down", kind="link-down", subject="nic/rdma1", severity="critical", silenced="false"}
        values: _x4 1x20
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="flaps", kind="link-down", subject="nic/rdma1", reason="port-down", state="mended"}
        values: _x4 100x9 stale
      - series: gpulink_problem{instance="flaps", kind="link-flapping", subject="nic/rdma1", severity="warning", silenced="false"}
        values: _x4 1x20
      - series: gpulink_critical_problem_start_timestamp_seconds{instance="worn", kind="link-down", subject="nic/rdma1", reason="port-down", state="mended"}
        values: _x4 100x9 stale
      - series: gpulink_problem{instance="worn", kind="link-errors", subject="nic/rdma1", severity="warning", silenced="false"}
        values: 1x24
    alert_rule_test:
      - { alertname: GpulinkBriefProblem, eval_time: 1m, exp_alerts: [] }
      - alertname: GpulinkBriefProblem
        eval_time: 2m
        exp_alerts:
          - exp_labels: { instance: first, kind: link-down, subject: nic/rdma1, reason: port-down, severity: critical }
            exp_annotations:
              summary: "first: link-down on nic/rdma1 came and went (port-down)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#brief-problem
          - exp_labels: { instance: returns, kind: device-lost, subject: gpu, reason: device-removed, severity: critical }
            exp_annotations:
              summary: "returns: device-lost on gpu came and went (device-removed)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#brief-problem
          - exp_labels: { instance: between, kind: link-down, subject: nic/rdma1, reason: port-down, severity: critical }
            exp_annotations:
              summary: "between: link-down on nic/rdma1 came and went (port-down)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#brief-problem
          - exp_labels: { instance: again, kind: link-down, subject: nic/rdma1, reason: port-down, severity: critical }
            exp_annotations:
              summary: "again: link-down on nic/rdma1 came and went (port-down)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#brief-problem
          - exp_labels: { instance: worn, kind: link-down, subject: nic/rdma1, reason: port-down, severity: critical }
            exp_annotations:
              summary: "worn: link-down on nic/rdma1 came and went (port-down)"
              runbook_url: file:///usr/share/doc/gpulink/runbook.md#brief-problem
      - { alertname: GpulinkBriefProblem, eval_time: 7m, exp_alerts: [] }

  - name: the first minor error of a link is in the node's rate, and later ones count once
    interval: 1m
    input_series:
      - { series: 'gpulink_link_errors_total{instance="a", link="nvlink0", kind="symbol_errors"}', values: 0+60x20 }
      - { series: 'gpulink_link_errors_total{instance="a", link="nvlink0", kind="buffer_overruns"}', values: _x8 300x7 600x4 }
      - { series: 'gpulink_link_minor_errors_total{instance="a", link="nvlink0"}', values: 0x7 300x7 600x4 }
    promql_expr_test:
      - expr: instance:gpulink_link_errors:rate5m
        eval_time: 10m
        exp_samples: [{ labels: 'instance:gpulink_link_errors:rate5m{instance="a"}', value: 2 }]
      - expr: instance:gpulink_link_errors:rate5m
        eval_time: 18m
        exp_samples: [{ labels: 'instance:gpulink_link_errors:rate5m{instance="a"}', value: 2 }]
    alert_rule_test: []
