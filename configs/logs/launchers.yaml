description: Python's tracebacks, the prefixes of launchers, and kills for the host's memory
prefixes:
  - "{task}: "              # srun --label
  - "[default{task}]:"      # torchrun --tee
  - "[{#},{rank}]<std{*}>:" # mpirun --tag-output
  - "[rank{rank}]:"
  - "[rank{rank}] "
  - "[rank: {rank}]"        # Lightning
  - "pid={pid}{*})"         # Ray
tracebacks: [Traceback (most recent call last)]
frames: ['", line {#}', ".py:{#} in ", ".py:{#}: in ", ".py:{#}, in ", ".py in "]
host_kills:
  - match: [oom_kill event, oom-kill event, "Exceeded job memory limit", ": Out Of Memory"]
    note: Slurm killed the job for using more of the host's memory than it asked for
  - match: ["Out of memory: Killed process", "out of memory: Killed process", OOMKilled]
    note: the kernel killed a process for want of host memory
  - match: due to the node running low on memory
    note: Ray killed a worker because the host ran low on memory
  - match: ["DefaultCPUAllocator: can't allocate memory", "DefaultCPUAllocator: not enough memory", "[Errno 12] Cannot allocate memory"]
    note: an allocation of host memory failed
  - match: ["exitcode: -9", "exitcode : -9", "return code = -9", "Signal 9 (SIGKILL)", "<Signals.SIGKILL: 9>", "signal SIGKILL", "killed by signal: Killed"]
    note: a process was ended by signal 9. The kernel sends it when the host's memory runs out, but so does a scheduler or a person; `dmesg` on that node tells which
# torchrun sends this to the other ranks once one has failed.
ignored: ["closing signal SIGKILL"]
