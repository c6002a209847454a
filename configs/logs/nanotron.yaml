description: nanotron
prefixes: ["|PP={stage}|"]
ignored: ["[After model building] Memory usage"]
readings:
  - "Memory usage: {allocated}. Peak allocated{=}{max_allocated}{=}Peak reserved: {max_reserved}"
