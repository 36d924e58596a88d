# SPDX-License-Identifier: GPL-2.0-only OR MIT
# A node is a (job, instance) of node-exporter. The rules suit a scrape interval of up to a minute.
groups:
  # gpulinkd has confirmed these, and allowed for training, so none of them waits.
  # Each takes its severity from the problem, and each problem matches one alert.
  - name: gpulink-problems
    rules:
      - alert: GpulinkLinkDown
        expr: gpulink_problem{kind="link-down", silenced="false"}
        annotations:
          summary: "{{ $labels.instance }}: link {{ $labels.subject }} is down ({{ $labels.reason }})"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#link-down

      - alert: GpulinkPathWeightGrown
        expr: gpulink_problem{kind="path-weight-increased", silenced="false"}
        annotations:
          summary: "{{ $labels.instance }}: path {{ $labels.subject }} has become longer ({{ $labels.reason }})"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#path-weight-increased

      - alert: GpulinkLinkFlapping
        expr: gpulink_problem{kind="link-flapping", silenced="false"}
        annotations:
          summary: "{{ $labels.instance }}: link {{ $labels.subject }} keeps dropping"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#link-flapping

      - alert: GpulinkErrorsRising
        expr: gpulink_problem{kind=~"link-errors|device-errors", silenced="false"}
        annotations:
          summary: "{{ $labels.instance }}: errors are rising on {{ $labels.subject }} ({{ $labels.reason }})"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#{{ $labels.kind }}

      - alert: GpulinkDeviceLost
        expr: gpulink_problem{kind="device-lost", silenced="false"}
        annotations:
          summary: '{{ $labels.instance }}: {{ or $labels.subject "a GPU" }} is lost ({{ $labels.reason }})'
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#device-lost

      - alert: GpulinkProblem
        expr: |
          gpulink_problem{
            kind!~"link-down|path-weight-increased|link-flapping|link-errors|device-errors|device-lost",
            silenced="false"
          }
        annotations:
          summary: '{{ $labels.instance }}: {{ $labels.kind }} on {{ or $labels.subject "the node" }} ({{ $labels.reason }})'
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#{{ $labels.kind }}

      # What the alerts above have seen: a scrape alone may fall between two evaluations.
      - record: subject:gpulink_critical_problem_start_timestamp_seconds:alerted
        expr: max without (state) (gpulink_critical_problem_start_timestamp_seconds{state="open"})

      # A problem that came and went unseen, unless its subject has such an alert now.
      - alert: GpulinkBriefProblem
        expr: |
          max without (state) (gpulink_critical_problem_start_timestamp_seconds{state="mended"})
          unless
          (
            max without (state) (gpulink_critical_problem_start_timestamp_seconds{state="mended"})
            == last_over_time(subject:gpulink_critical_problem_start_timestamp_seconds:alerted[1d])
          )
          unless on (job, instance, subject)
          (
            gpulink_problem{severity="critical", silenced="false"}
            or gpulink_problem{kind="link-flapping", silenced="false"}
          )
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }}: {{ $labels.kind }} on {{ or $labels.subject "the node" }} came and went ({{ $labels.reason }})'
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#brief-problem

  - name: gpulink-monitor
    rules:
      # Links that train after a boot or a reset are unknown for up to 3 minutes.
      - alert: GpulinkMonitorBlind
        expr: max without (state) (gpulink_node_health{state="unknown"}) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: gpulinkd cannot judge the node"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#blind-monitor

      # Either the file says "running" and no longer changes, which needs no agreement
      # between clocks, or node-exporter answers and no longer serves it.
      - alert: GpulinkMonitorSilent
        expr: |
          (
            gpulink_running == 1
            and on (job, instance)
            max by (job, instance) (
              changes(node_textfile_mtime_seconds{file=~".*gpulink[^/]*"}[3m])
            ) == 0
          )
          or
          (
            last_over_time(gpulink_running[1d]) == 1
            and on (job, instance) up == 1
            unless on (job, instance) gpulink_running
          )
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: gpulinkd has fallen silent without being stopped"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#silent-monitor

      # A clean stop is deliberate, until it has been forgotten.
      - alert: GpulinkMonitorStopped
        expr: gpulink_running == 0
        for: 4h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }}: gpulinkd has been stopped for hours"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#stopped-monitor

  - name: gpulink-fleet
    rules:
      # Nodes are of one kind if they agree in GPU model, in size, and in the optional target
      # label gpulink_build. The size is the number of GPUs rounded up to a power of two, so that
      # a node that came with 7 is compared with those that have 8, and one with 4 is not.
      # A problem changes the fingerprint and has its own alert, so such nodes are left out.
      - record: instance_model:gpulink_topology:info
        expr: |
          group by (job, instance, gpulink_build, model) (gpulink_device_info{kind="gpu"})
          * on (job, instance) group_left (size)
          count_values by (job, instance) (
            "size", 2 ^ ceil(log2(count by (job, instance) (gpulink_device_info{kind="gpu"})))
          )
          * on (job, instance) group_left (fingerprint) gpulink_topology_info
          and on (job, instance) gpulink_node_health{state="ok"} == 1
          unless on (job, instance) gpulink_problem

      - record: fingerprint:gpulink_topology:count
        expr: count without (job, instance) (instance_model:gpulink_topology:info)

      # Four nodes that agree are taken for another build, such as another maker's chassis.
      - record: instance:gpulink_topology:odd
        expr: |
          group by (job, instance, fingerprint) (
            instance_model:gpulink_topology:info
            and ignoring (job, instance)
            (
              (fingerprint:gpulink_topology:count < 4) * 10
              <= ignoring (fingerprint) group_left ()
              max without (fingerprint) (fingerprint:gpulink_topology:count)
            )
          )

      - alert: GpulinkOddNode
        expr: instance:gpulink_topology:odd
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: its topology differs from that of the nodes like it"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#odd-node

      # A node that is ok all the same has had the cause silenced or excluded.
      - alert: GpulinkDomainShrunk
        expr: |
          gpulink_domain_gpus < gpulink_domain_baseline_gpus
          unless on (job, instance) gpulink_node_health{state="ok"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: domain {{ $labels.domain }} is down to {{ $value }} GPUs"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#shrunken-domain

      - record: instance_clique:gpulink_fabric_healthy:sum
        expr: sum by (job, instance, cluster_uuid, clique) (gpulink_fabric_healthy{cluster_uuid!=""})

      - record: clique:gpulink_fabric_healthy:sum
        expr: sum by (cluster_uuid, clique) (instance_clique:gpulink_fabric_healthy:sum)

      # No node knows the size of a domain that spans nodes, so the best of the last day stands
      # for it. A node whose daemon is stopped, or whose problems are all silenced, counts in full.
      - alert: GpulinkRackDomainShrunk
        expr: |
          sum by (cluster_uuid, clique) (
            max_over_time(instance_clique:gpulink_fabric_healthy:sum[1d])
            and on (job, instance)
            (
              gpulink_running == 0
              or gpulink_node_health{state="ok"} == 1 and on (job, instance) gpulink_problem
            )
            or instance_clique:gpulink_fabric_healthy:sum
          )
          < max_over_time(clique:gpulink_fabric_healthy:sum[1d])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "NVLink domain {{ $labels.cluster_uuid }}, clique {{ $labels.clique }}, is down to {{ $value }} healthy GPUs"
          runbook_url: file:///usr/share/doc/gpulink/runbook.md#shrunken-domain

      # For the fleet's dashboard, which would otherwise read every link of every node.
      - record: instance:gpulink_link_transmit_bytes:rate5m
        expr: sum by (job, instance) (rate(gpulink_link_transmit_bytes_total[5m]))

      - record: instance:gpulink_link_down_events:rate5m
        expr: sum by (job, instance) (rate(gpulink_link_down_events_total[5m]))

      # The minor kinds appear with their first error, which rate() misses. Their sum does not.
      - record: instance:gpulink_link_errors:rate5m
        expr: |
          sum by (job, instance) (
            rate(gpulink_link_minor_errors_total[5m])
            or rate(gpulink_link_errors_total{
              kind!~"recovery_failures|malformed_packets|buffer_overruns|receive_remote_errors|receive_general_errors|integrity_errors|transmit_discards"
            }[5m])
          )
