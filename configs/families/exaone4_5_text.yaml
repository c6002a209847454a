base: exaone4
