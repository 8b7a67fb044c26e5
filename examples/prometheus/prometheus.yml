# Scrapes mcpx on this machine. First put a reader's token beside this file:
#   mcpx token create prometheus --role reader > mcpx.token
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: mcpx
    authorization:
      credentials_file: mcpx.token
    static_configs:
      - targets: ["127.0.0.1:8722"]
