# Settings for every workflow in this folder.
timezone: UTC
defaults:
  timeout: 10m
pools:
  warehouse: 1
