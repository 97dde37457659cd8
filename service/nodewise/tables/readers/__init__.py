"""One reader a format, each giving a Grid. `formats` lists them."""
