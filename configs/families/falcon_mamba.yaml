base: mamba
fields: {mamba1.inner_norm: rms_plain}
aliases: {use_mambapy: [use_falcon_mambapy]}
