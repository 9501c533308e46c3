"""Images, textures and samplers, which are views of a study's buffers."""
