# Stands for what clusters have stored, so it must never be edited. A new version gets a new file.
status:
  conditions:
  - type: FailedFlavors
    status: "True"
    reason: ProvisioningFailed
    message: '{"v":1,"flavors":["spot","on-demand"]}'
