description: MindSpore
failures:
  - match: "Device(id:{device}) memory isn't enough and alloc failed, kernel name: Gradients"
    phase: backward
    <<: &failure {backend: mindspore, until: requested, also: "alloc size: {requested}"}
  - {match: "Device(id:{device}) memory isn't enough and alloc failed, kernel name: Default/{*}optimizer", phase: optimizer, <<: *failure}
  - {match: "Device(id:{device}) memory isn't enough and alloc failed", <<: *failure}
  # Older versions print no device and no unit.
  - {match: "Device memory isn't enough and alloc failed", backend: mindspore, until: requested, also: "alloc size: {requested:B}"}
# By itself this is only a warning.
notices:
  - {match: "current free memory size[{free:B}] is smaller", backend: mindspore}
notes:
  - {match: is more than total mem size, note: MindSpore's pool reached its limit and could not grow for a request}
readings:
  - match: "Used peak memory usage (without fragments): {max_allocated}"
    also: "Actual peak memory usage (with fragments): {max_reserved}"
    until: max_reserved
settings:
  - "Device HBM memory size: {capacity}"
  - "Device MOC memory size: {capacity}"
  - "MindSpore Used memory size: {allowed}"
