base: idefics3
