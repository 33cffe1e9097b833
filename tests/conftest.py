from auditlang.runtime.local.source import share_cores

# Test modules import torch before any backend could do this.
share_cores()
