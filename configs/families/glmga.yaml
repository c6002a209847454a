base: glm46v
