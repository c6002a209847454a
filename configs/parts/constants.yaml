memest_part: 1
description: A table that is computed once and never trained
properties:
  bytes: {help: Its size}
operations:
  - {kernel: constants, held: {table of constants: bytes}}
