# What its keys mean depends on the model type, and is in families/.
description: Hugging Face's config.json
runtime: transformers
